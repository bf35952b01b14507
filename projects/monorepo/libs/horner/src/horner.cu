#include <horner/horner.cuh>

__device__ uint32_t horner(const uint32_t* coefficients, uint32_t count, uint32_t point) {
  uint32_t value = 0;
  while (count--) value = field::add(field::multiply(value, point), coefficients[count]);
  return value;
}
