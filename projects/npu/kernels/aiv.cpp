// A vector core's kernel: adds two tiles.
#include <npu/kernel.h>

#if defined(__CPU_SIM) && !defined(__DAV_VEC__)
#error "this kernel is for a vector core"
#endif

extern "C" __aicore__ void kernel_entry(__gm__ int64_t* arguments) {
  auto a = reinterpret_cast<__gm__ const float*>(arguments[0]), b = reinterpret_cast<__gm__ const float*>(arguments[1]);
  auto out = reinterpret_cast<__gm__ float*>(arguments[2]);
  for (int i = 0; i < tile_size; ++i) out[i] = a[i] + b[i];
}
