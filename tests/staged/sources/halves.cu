#include <cuda_bf16.h>
#include <cuda_fp16.h>

__global__ void halves(__half2* h, __nv_bfloat16* b) {
  h[threadIdx.x] = __hfma2(h[0], h2exp(h[1]), __hmax2(h[2], h[3]));
  b[threadIdx.x] = b[0] * b[1] + __float2bfloat16(__low2float(h[4]));
  atomicAdd(h, h[5]);
}
