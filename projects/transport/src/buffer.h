#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <utility>

#define RETURN_IF_FAILED(call) \
  if (int status = (call)) return status

// An array in device memory, freed with its owner. An empty one holds no memory.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  T* data() const { return static_cast<T*>(data_); }

  cudaError_t allocate(size_t count) { return count ? cudaMalloc(&data_, count * sizeof(T)) : cudaSuccess; }

  // For owners that report the error, which a destructor cannot.
  cudaError_t release() { return data_ ? cudaFree(std::exchange(data_, nullptr)) : cudaSuccess; }

 private:
  void* data_ = nullptr;
};

template <class T>
cudaError_t copy(T* to, const T* from, size_t count, cudaStream_t stream) {
  return count ? cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream) : cudaSuccess;
}
