// Stand-ins for a machine without nvcc. They report that there is no GPU, and compute nothing.
#include <stddef.h>
#include <stdint.h>

enum { no_device = 100 };  // cudaErrorNoDevice

uint32_t kernels_modulus(void) { return 2013265921; }

int kernels_gpu_count(void) { return 0; }

int kernels_square(uint32_t* values, size_t count) { return no_device; }
