#include <domain/domain.cuh>

#include "roots.h"

__constant__ uint32_t roots[ROOTS_MAX_LOG + 1] = ROOTS_OF_UNITY;

__device__ uint32_t domain_point(uint32_t log_size, uint32_t index) { return field::raise(roots[log_size], index); }
