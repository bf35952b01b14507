#pragma once

#include <field/field.h>

// The point at `index` in the subgroup of order 2^log_size.
__device__ uint32_t domain_point(uint32_t log_size, uint32_t index);
