// A cube core's kernel: multiplies two tiles as matrices.
#include <npu/kernel.h>

#if defined(__CPU_SIM) && !defined(__DAV_CUBE__)
#error "this kernel is for a cube core"
#endif

extern "C" __aicore__ void kernel_entry(__gm__ int64_t* arguments) {
  auto a = reinterpret_cast<__gm__ const float*>(arguments[0]), b = reinterpret_cast<__gm__ const float*>(arguments[1]);
  auto out = reinterpret_cast<__gm__ float*>(arguments[2]);
  for (int i = 0; i < tile_size; ++i) {
    float sum = 0;
    for (int k = 0; k < tile_side; ++k) sum += a[i / tile_side * tile_side + k] * b[k * tile_side + i % tile_side];
    out[i] = sum;
  }
}
