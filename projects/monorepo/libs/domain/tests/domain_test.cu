#include <cstdio>
#include <domain/domain.cuh>

__device__ uint32_t opposite;

__global__ void find_opposite() { opposite = domain_point(10, 512); }

int main() {
  uint32_t found = 0;
  find_opposite<<<1, 1>>>();
  cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) status = cudaMemcpyFromSymbol(&found, opposite, sizeof found);
  std::printf("%s; the point opposite 1 is %u\n", cudaGetErrorString(status), found);
  return status != cudaSuccess || found != field::modulus - 1;
}
