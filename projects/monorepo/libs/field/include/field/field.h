// Arithmetic in a 31-bit prime field, for host and device.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define FIELD_FUNCTION __host__ __device__ constexpr
#else
#define FIELD_FUNCTION constexpr
#endif

namespace field {

#ifdef FIELD_KOALABEAR
constexpr uint32_t modulus = 0x7f000001, generator = 3;
#else
constexpr uint32_t modulus = 0x78000001, generator = 31;
#endif

FIELD_FUNCTION uint32_t add(uint32_t a, uint32_t b) { return (a + b) % modulus; }
FIELD_FUNCTION uint32_t multiply(uint32_t a, uint32_t b) { return uint64_t{a} * b % modulus; }

FIELD_FUNCTION uint32_t raise(uint32_t base, uint32_t exponent) {
  uint32_t result = 1;
  for (; exponent; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2) result = multiply(result, base);
  }
  return result;
}

}  // namespace field
