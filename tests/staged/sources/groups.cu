#include <cooperative_groups.h>

__global__ void groups(int* values) {
  auto block = cooperative_groups::this_thread_block();
  auto warp = cooperative_groups::tiled_partition<32>(block);
  int value = warp.shfl_down(values[block.thread_rank()], 1);
  block.sync();
  values[block.thread_rank()] = value;
}
