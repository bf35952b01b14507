#include "square.cuh"

__global__ void square_all(uint32_t* values, size_t count) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) values[i] = square(values[i]);
}

extern "C" uint32_t kernels_modulus() { return modulus; }

extern "C" int kernels_gpu_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

extern "C" int kernels_square(uint32_t* values, size_t count) {
  uint32_t* buffer = nullptr;
  cudaError_t status = cudaMalloc(&buffer, count * sizeof *values);
  if (!status) status = cudaMemcpy(buffer, values, count * sizeof *values, cudaMemcpyHostToDevice);
  if (!status) {
    square_all<<<1, 256>>>(buffer, count);
    status = cudaGetLastError();
  }
  if (!status) status = cudaMemcpy(values, buffer, count * sizeof *values, cudaMemcpyDeviceToHost);
  cudaFree(buffer);
  return status;
}
