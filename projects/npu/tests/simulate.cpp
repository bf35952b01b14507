// Loads the simulated kernels and the orchestration from a folder, and checks what they compute.
#include <dlfcn.h>
#include <npu/kernel.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

template <class Function>
static Function load(const std::string& path, const char* name) {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = module ? dlsym(module, name) : nullptr;
  if (!symbol) {
    std::printf("%s\n", dlerror());
    std::exit(EXIT_FAILURE);
  }
  return reinterpret_cast<Function>(symbol);
}

int main(int argc, char** argv) {
  const std::string folder = argc > 1 ? argv[1] : ".";
  const int tiles = 3, size = tiles * tile_size;
  std::vector<float> a(size), b(size), scratch(size), out(size);
  for (int i = 0; i < size; ++i) a[i] = i % 7, b[i] = i % 5;
  const Job job{load<Kernel>(folder + "/aic.so", "kernel_entry"), load<Kernel>(folder + "/aiv.so", "kernel_entry"),
                a.data(), b.data(), scratch.data(), out.data(), tiles};
  const char* runtime = load<const char* (*)(const Job*)>(folder + "/orchestration.so", "orchestrate")(&job);

  for (int i = 0; i < size; ++i) {
    const int row_start = i - i % tile_side, column_start = i - i % tile_size + i % tile_side;
    float expected = a[i];
    for (int k = 0; k < tile_side; ++k) expected += a[row_start + k] * b[column_start + k * tile_side];
    if (out[i] != expected) {
      std::printf("value %d is %g, not %g\n", i, out[i], expected);
      return EXIT_FAILURE;
    }
  }
  std::printf("%d values are right with the %s runtime\n", size, runtime);
}
