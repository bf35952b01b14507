#pragma once

#include <cstdint>

#define RETURN_IF_FAILED(call) \
  if (cudaError_t status = (call); status != cudaSuccess) return status

// A device copy of a host array, freed when it goes out of scope.
template <class T>
struct Staged {
  T* data = nullptr;
  size_t bytes = 0;

  Staged() = default;
  Staged(const Staged&) = delete;
  ~Staged() { cudaFree(data); }

  cudaError_t upload(const T* host, size_t count) {
    bytes = count * sizeof(T);
    RETURN_IF_FAILED(cudaMalloc(&data, bytes));
    return cudaMemcpy(data, host, bytes, cudaMemcpyHostToDevice);
  }
  cudaError_t download(T* host) const { return cudaMemcpy(host, data, bytes, cudaMemcpyDeviceToHost); }
};

inline unsigned blocks_for(uint32_t count) { return count / KERNELS_BLOCK + 1; }
