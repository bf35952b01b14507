// What both programs do with the driver API.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

inline void check(CUresult status, const char* what, const char* log = "") {
  if (status == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  cuGetErrorString(status, &text);
  std::fprintf(stderr, "%s failed: %s\n%s", what, text, log);
  std::exit(EXIT_FAILURE);
}

inline void use_first_gpu() {
  CUdevice device;
  CUcontext context;
  check(cuInit(0), "starting the driver");
  check(cuDeviceGet(&device, 0), "finding a GPU");
  check(cuDevicePrimaryCtxRetain(&context, device), "making a context");
  check(cuCtxSetCurrent(context), "entering the context");
}

// Loads an image and runs its kernel. Returns the program's exit status.
inline int run_image(const void* image) {
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr result;
  unsigned number = 27, steps = 0;
  void* arguments[] = {&number, &result};
  check(cuModuleLoadData(&module, image), "loading the image");
  check(cuModuleGetFunction(&kernel, module, "count_steps"), "finding the kernel");
  check(cuMemAlloc(&result, sizeof steps), "allocating");
  check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr), "launching");
  check(cuMemcpyDtoH(&steps, result, sizeof steps), "reading the result");
  check(cuMemFree(result), "freeing");
  check(cuModuleUnload(module), "unloading");
  std::printf("%u reaches 1 in %u steps\n", number, steps);
  return steps == 111 ? EXIT_SUCCESS : EXIT_FAILURE;
}
