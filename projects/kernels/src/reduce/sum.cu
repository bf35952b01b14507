#include <kernels/kernels.h>

#include "staging.cuh"
#if __CUDA_ARCH__ >= 800
#include "warp_sum_redux.cuh"
#else
#include "warp_sum_shuffle.cuh"
#endif

__global__ void accumulate(const uint32_t* values, uint32_t count, uint32_t* sum) {
  size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  unsigned partial = warp_sum(i < count ? values[i] : 0);
  if (threadIdx.x % warpSize == 0) atomicAdd(sum, partial);
}

int kernels_sum(const uint32_t* values, uint32_t count, uint32_t* sum) {
  Staged<uint32_t> input, total;
  *sum = 0;
  RETURN_IF_FAILED(input.upload(values, count));
  RETURN_IF_FAILED(total.upload(sum, 1));
  accumulate<<<blocks_for(count), KERNELS_BLOCK>>>(input.data, count, total.data);
  RETURN_IF_FAILED(cudaGetLastError());
  return total.download(sum);
}
