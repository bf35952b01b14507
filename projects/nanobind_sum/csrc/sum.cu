#include <memory>
#include <stdexcept>

#include "sum.h"

__global__ void accumulate(const int* values, size_t count, unsigned long long* total) {
  size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(total, static_cast<unsigned long long>(values[i]));
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
static std::unique_ptr<T, cudaError_t (*)(void*)> copy_to_gpu(const T* values, size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  std::unique_ptr<T, cudaError_t (*)(void*)> owned(memory, cudaFree);
  check(cudaMemcpy(memory, values, count * sizeof(T), cudaMemcpyHostToDevice));
  return owned;
}

int gpu_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

long long sum_on_gpu(const std::vector<int>& values) {
  if (values.empty()) return 0;
  unsigned long long total = 0;
  auto values_on_gpu = copy_to_gpu(values.data(), values.size());
  auto total_on_gpu = copy_to_gpu(&total, 1);
  accumulate<<<(values.size() + 255) / 256, 256>>>(values_on_gpu.get(), values.size(), total_on_gpu.get());
  check(cudaGetLastError());
  check(cudaMemcpy(&total, total_on_gpu.get(), sizeof total, cudaMemcpyDeviceToHost));
  return static_cast<long long>(total);
}
