// Adds the numbers below 1000 on the GPU. With any argument, it only says which build it is.
#include <kernels/kernels.h>

#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

std::string about();

int main(int argc, char**) {
  std::puts(about().c_str());
  if (argc > 1) return 0;

  std::vector<uint32_t> values(1000);
  std::iota(values.begin(), values.end(), 0);
  uint32_t sum = 0;
  if (int status = kernels_sum(values.data(), values.size(), &sum)) {
    std::fprintf(stderr, "total: CUDA error %d\n", status);
    return 1;
  }
  std::printf("%u\n", sum);
  return sum != 499500;
}
