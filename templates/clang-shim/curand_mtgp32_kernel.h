// clang's CUDA wrapper includes this header, and a toolkit may lack it.
#if __has_include_next(<curand_mtgp32_kernel.h>)
#include_next <curand_mtgp32_kernel.h>
#endif
