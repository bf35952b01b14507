// No header of torch is needed here, which keeps nvcc quick.
#include "axpy.h"

__global__ void axpy_kernel(float a, const float* x, const float* y, float* out, int64_t count) {
  int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) out[i] = a * x[i] + y[i];
}

const char* launch_axpy(float a, const float* x, const float* y, float* out, int64_t count, void* stream) {
  if (count == 0) return nullptr;
  axpy_kernel<<<(count + 255) / 256, 256, 0, static_cast<cudaStream_t>(stream)>>>(a, x, y, out, count);
  cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
