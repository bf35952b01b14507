#pragma once

#include <cstdint>

#ifdef __CPU_SIM
#define __aicore__
#define __gm__
#endif

// Every kernel works on square tiles of this side, and takes their addresses: two inputs, then the output.
constexpr int tile_side = 16, tile_size = tile_side * tile_side;

using Kernel = void (*)(int64_t* arguments);

// What the orchestration is given: it computes out[i] = a[i] * b[i] + a[i], for each of `tiles` tiles.
struct Job {
  Kernel multiply, add;
  const float *a, *b;
  float *scratch, *out;
  int tiles;
};
