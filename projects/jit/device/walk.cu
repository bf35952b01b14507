// Counts the Collatz steps from a number down to 1. Calls into step.cu, which calls back.
__device__ unsigned next_number(unsigned number);

__device__ bool is_even(unsigned number) { return number % 2 == 0; }

extern "C" __global__ void count_steps(unsigned number, unsigned* steps) {
  for (*steps = 0; number != 1; ++*steps) number = next_number(number);
}
