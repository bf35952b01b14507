// The forms that kernels take. Each template is instantiated for float, which is kept, and for int, which is not.
#include <cstdio>
#include <type_traits>

__device__ int table[4] = {1, 2, 3, 4};
static __device__ float only_for_int(float x) { return x * 3; }

template <class T> __global__ void plain(T* p);
template <class T> __global__ void plain(T* p) { p[threadIdx.x] *= table[blockIdx.x]; }

namespace outer { inline namespace v1 {
template <class T> __global__ void nested(T* p) { *p += 2; }
}}
namespace other {
template <class T> __global__ void nested(T* p) { *p += 3; }
}
namespace {
template <class T> __global__ void unnamed(T* p) { *p += 4; }
}
template <class T> static __global__ void internal(T* p) { *p += 5; }

template <class T> __global__ void overloaded(T* p) { *p += 6; }
template <class T> __global__ void overloaded(T* p, int n) { p[n] += 7; }
__global__ void overloaded(char* p) { *p += 8; }

template <class T, int N>
__launch_bounds__((N > 32 ? N : 32), 2) __global__ void
bounded(T* __restrict__ p, int3 size = int3{1, 2, 3})
{
  __shared__ T tile[N];
  const char* text = "} \" {" R"x(}
)" )x";
#pragma unroll
  for (int i = 0; i < 4; ++i) tile[threadIdx.x] += p[i * size.x] + text[i] + '}';
  __syncthreads();
  if (size.y > 1) return;
  *p = tile[N - 1];
}

template <class T> __global__ void special(T* p) { *p += 9; }
template <> __global__ void special<float>(float* p) { *p += 10; }
template <> __global__ void special<int>(int* p) { *p += only_for_int(*p); }

template <class T> __global__ typename std::enable_if<std::is_arithmetic<T>{}>::type enabled(T* p) { *p += 11; }
template <class T> __global__ auto trailing(T* p) -> void { [&](T x) { *p += x; }(12); }
template <class T, class F> __global__ void apply(T* p, F f) { *p = f(*p); }

enum class Mode { slow, fast = 7 };
template <class T, Mode M, bool B, unsigned U> __global__ void valued(T* p) { *p += int(M) + B + U; }

extern "C" __global__ void with_c_linkage(float* p) { *p += 13; }

template <class T> void launch(T* p) {
  plain<<<1, 1>>>(p);
  outer::nested<<<1, 1>>>(p);
  other::nested<<<1, 1>>>(p);
  unnamed<<<1, 1>>>(p);
  internal<<<1, 1>>>(p);
  overloaded<<<1, 1>>>(p);
  overloaded<<<1, 1>>>(p, 1);
  bounded<T, 64><<<1, 64>>>(p);
  special<<<1, 1>>>(p);
  enabled<<<1, 1>>>(p);
  trailing<<<1, 1>>>(p);
  apply<<<1, 1>>>(p, [] __device__(T x) { return x + 14; });
  valued<T, Mode::fast, true, 3><<<1, 1>>>(p);
}
template void launch(float*);
template void launch(int*);
