// Operations on host arrays, computed on the GPU. Each returns 0 or a cudaError_t.
#pragma once

#include <stdint.h>

#define KERNELS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

KERNELS_API const char* kernels_version(void);
KERNELS_API const char* kernels_error_string(int status);
KERNELS_API int kernels_scale(float* values, uint32_t count, float factor);
KERNELS_API int kernels_sum(const uint32_t* values, uint32_t count, uint32_t* sum);

#ifdef __cplusplus
}
#endif
