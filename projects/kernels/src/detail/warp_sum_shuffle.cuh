#pragma once

__device__ inline unsigned warp_sum(unsigned value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
  return value;
}
