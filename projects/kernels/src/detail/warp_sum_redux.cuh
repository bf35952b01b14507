#pragma once

// One instruction, on sm_80 and later.
__device__ inline unsigned warp_sum(unsigned value) { return __reduce_add_sync(~0u, value); }
