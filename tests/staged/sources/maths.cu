// libdevice maths, atomics, an anonymous namespace and an extended lambda.
namespace {
__device__ unsigned calls;

__global__ void maths(float* f, double* d) {
  int i = threadIdx.x;
  f[i] = sinf(f[i]) + powf(f[i + 1], 1.5f) + rsqrtf(f[i + 2]) + fminf(fminf(f[3], f[4]), f[5]) + tanhf(f[6]);
  d[i] = erf(d[i]) + log1p(d[i + 1]) / sqrt(d[i + 2]);
  atomicAdd(f, 1.0f);
  atomicAdd(d, 1.0);
  atomicCAS(&calls, 0u, __popc(i));
}
}  // namespace

template <class Body>
__global__ void each(Body body) {
  body(threadIdx.x);
}

void launch_maths(float* f, double* d, float4* wide) {
  maths<<<1, 32>>>(f, d);
  each<<<1, 32>>>([=] __device__(int i) { wide[2 * i] = wide[2 * i + 1]; });
}
