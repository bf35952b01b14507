#include "runtime.h"

static int64_t tile_at(const float* base, int tile) { return reinterpret_cast<int64_t>(base + tile * tile_size); }

extern "C" const char* orchestrate(const Job* job) {
  Runtime runtime;
  for (int i = 0; i < job->tiles; ++i) {
    runtime.submit({job->multiply, 0, {tile_at(job->a, i), tile_at(job->b, i), tile_at(job->scratch, i)}});
    runtime.submit({job->add, 1, {tile_at(job->scratch, i), tile_at(job->a, i), tile_at(job->out, i)}});
  }
  runtime.finish();
  return Runtime::name;
}
