#include <cuda_runtime_api.h>
#include <kernels/kernels.h>

const char* kernels_version(void) { return KERNELS_VERSION; }

const char* kernels_error_string(int status) { return cudaGetErrorString(static_cast<cudaError_t>(status)); }
