#include <algorithm>

#include "kernels.h"

namespace {

constexpr unsigned tile = 32, tile_rows = 8, threads = 256;

// Kernels stride over their work, so any size fits in a grid.
unsigned grid_for(size_t blocks) { return std::min<size_t>(blocks, 1 << 20); }

__global__ void transpose_tiles(uint32_t* to, const uint32_t* from, size_t lines, size_t length, size_t tiles) {
  // The extra column puts a tile's columns in different banks.
  __shared__ uint32_t staged[tile][tile + 1];
  const size_t tiles_per_line = (length + tile - 1) / tile;
  for (size_t index = blockIdx.x; index < tiles; index += gridDim.x) {
    const size_t first_line = index / tiles_per_line * tile, first_place = index % tiles_per_line * tile;
    for (unsigned y = threadIdx.y; y < tile; y += tile_rows) {
      const size_t line = first_line + y, place = first_place + threadIdx.x;
      if (line < lines && place < length) staged[y][threadIdx.x] = from[line * length + place];
    }
    __syncthreads();
    for (unsigned y = threadIdx.y; y < tile; y += tile_rows) {
      const size_t line = first_line + threadIdx.x, place = first_place + y;
      if (line < lines && place < length) to[place * lines + line] = staged[threadIdx.x][y];
    }
    __syncthreads();
  }
}

__global__ void gather_rows(uint32_t* to, const uint32_t* from, size_t rows, size_t kept, size_t count, size_t stride) {
  for (size_t i = size_t{blockIdx.x} * threads + threadIdx.x; i < count; i += size_t{gridDim.x} * threads) {
    to[i] = from[i / kept * rows + i % kept * stride];
  }
}

// Returns this launch's own status; cudaGetLastError could return an older one of the caller's.
template <class... Arguments>
cudaError_t launch(void (*kernel)(Arguments...), size_t blocks, dim3 block, cudaStream_t stream, Arguments... values) {
  void* addresses[] = {&values...};
  return blocks ? cudaLaunchKernel(kernel, grid_for(blocks), block, addresses, 0, stream) : cudaSuccess;
}

}  // namespace

cudaError_t transpose(uint32_t* to, const uint32_t* from, size_t lines, size_t length, cudaStream_t stream) {
  const size_t tiles = ((lines + tile - 1) / tile) * ((length + tile - 1) / tile);
  return launch(transpose_tiles, tiles, dim3(tile, tile_rows), stream, to, from, lines, length, tiles);
}

cudaError_t keep_rows(uint32_t* to, const uint32_t* from, size_t rows, size_t kept, size_t columns, size_t stride,
                      cudaStream_t stream) {
  const size_t count = kept * columns;
  return launch(gather_rows, (count + threads - 1) / threads, threads, stream, to, from, rows, kept, count, stride);
}
