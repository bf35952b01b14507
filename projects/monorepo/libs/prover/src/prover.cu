#include <prover/prover.h>

#include <domain/domain.cuh>
#include <horner/horner.cuh>

__global__ void evaluate(const uint32_t* coefficients, uint32_t count, uint32_t log_size, uint32_t* values) {
  uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >> log_size == 0) values[index] = horner(coefficients, count, domain_point(log_size, index));
}

uint32_t prover_modulus(void) { return field::modulus; }

int prover_evaluate(const uint32_t* coefficients, uint32_t count, uint32_t log_size, uint32_t* values) {
  if (log_size > 20) return cudaErrorInvalidValue;
  const size_t size = size_t{1} << log_size;
  uint32_t* buffer = nullptr;
  cudaError_t status = cudaMalloc(&buffer, (size + count) * sizeof *buffer);
  if (!status) status = cudaMemcpy(buffer + size, coefficients, count * sizeof *buffer, cudaMemcpyHostToDevice);
  if (!status) {
    evaluate<<<(size + 255) / 256, 256>>>(buffer + size, count, log_size, buffer);
    status = cudaGetLastError();
  }
  if (!status) status = cudaMemcpy(values, buffer, size * sizeof *buffer, cudaMemcpyDeviceToHost);
  cudaFree(buffer);
  return status;
}
