#include <kernels/kernels.h>

#include "staging.cuh"

__global__ void scale(float* values, uint32_t count, float factor) {
  size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor;
}

int kernels_scale(float* values, uint32_t count, float factor) {
  Staged<float> staged;
  RETURN_IF_FAILED(staged.upload(values, count));
  scale<<<blocks_for(count), KERNELS_BLOCK>>>(staged.data, count, factor);
  RETURN_IF_FAILED(cudaGetLastError());
  return staged.download(values);
}
