// Computes y = a * x + y on the GPU and checks the result.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int exit_skipped = 77;

__global__ void saxpy(int count, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = a * x[i] + y[i];
}

static void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "saxpy: %s failed: %s\n", what, cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("saxpy: built correctly, but this machine has no usable GPU to run on");
    return exit_skipped;
  }

  const int count = 1 << 20;
  const size_t bytes = count * sizeof(float);
  std::vector<float> x(count), y(count, 1.0f);
  for (int i = 0; i < count; ++i) x[i] = static_cast<float>(i);

  float *device_x, *device_y;
  check(cudaMalloc(&device_x, bytes), "allocation");
  check(cudaMalloc(&device_y, bytes), "allocation");
  check(cudaMemcpy(device_x, x.data(), bytes, cudaMemcpyHostToDevice), "upload");
  check(cudaMemcpy(device_y, y.data(), bytes, cudaMemcpyHostToDevice), "upload");
  saxpy<<<(count + BLOCK - 1) / BLOCK, BLOCK>>>(count, 2.0f, device_x, device_y);
  // Without code for this GPU only the launch fails; the copy below would still succeed.
  check(cudaGetLastError(), "kernel launch");
  check(cudaMemcpy(y.data(), device_y, bytes, cudaMemcpyDeviceToHost), "download");
  check(cudaFree(device_x), "release");
  check(cudaFree(device_y), "release");

  for (int i = 0; i < count; ++i) {
    if (y[i] != 2.0f * x[i] + 1.0f) {
      std::fprintf(stderr, "saxpy: y[%d] is %g, not %g\n", i, y[i], 2.0f * x[i] + 1.0f);
      return EXIT_FAILURE;
    }
  }
  std::printf("saxpy: %d values are right\n", count);
}
