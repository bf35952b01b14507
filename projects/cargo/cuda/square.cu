#include "square.cuh"

__device__ uint32_t square(uint32_t value) { return uint64_t{value} * value % modulus; }
