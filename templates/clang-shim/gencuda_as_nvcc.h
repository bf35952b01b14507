// Gives nvcc's keywords and built-ins their meaning under clang, or makes their use an error.

// clang leaves this one empty, which `#if __CUDACC__` cannot read.
#undef __CUDACC__
#define __CUDACC__ 1

// clang would ignore these keywords without a word, and the program would then mean something else.
#define __GENCUDA_PRAGMA(text) _Pragma(#text)
#define __GENCUDA_REFUSE(message) __GENCUDA_PRAGMA(GCC error message "; or build with --cuda-compiler nvcc")
#undef __managed__
#define __managed__ __GENCUDA_REFUSE("clang has no __managed__ variables: use cudaMallocManaged")
#undef __maxnreg__
#define __maxnreg__(count) __GENCUDA_REFUSE("clang has no __maxnreg__: use __launch_bounds__ or -maxrregcount")
#undef __local_maxnreg__
#define __local_maxnreg__(count) __GENCUDA_REFUSE("clang has no __local_maxnreg__: use -maxrregcount")
#undef __cluster_dims__
#define __cluster_dims__(...) __GENCUDA_REFUSE("clang has no __cluster_dims__: give them to cudaLaunchKernelEx")
#undef __block_size__
#define __block_size__(...) __GENCUDA_REFUSE("clang has no __block_size__: give the sizes at the launch")
#undef __tile__
#define __tile__ __GENCUDA_REFUSE("clang has no __tile__ functions: write them for threads")
#undef __tile_global__
#define __tile_global__ __GENCUDA_REFUSE("clang has no __tile_global__ kernels: write them for threads")

// Libraries such as CUTLASS take nvcc's atomic built-ins for granted from its version. These two get the widest scope,
// which serves for any other. The rest stay undeclared, since clang 22 would drop their memory order.
#define __nv_atomic_load_n(pointer, order, ...) __atomic_load_n(pointer, order)
#define __nv_atomic_store_n(pointer, value, order, ...) __atomic_store_n(pointer, value, order)
#define __NV_ATOMIC_RELAXED __ATOMIC_RELAXED
#define __NV_ATOMIC_CONSUME __ATOMIC_CONSUME
#define __NV_ATOMIC_ACQUIRE __ATOMIC_ACQUIRE
#define __NV_ATOMIC_RELEASE __ATOMIC_RELEASE
#define __NV_ATOMIC_ACQ_REL __ATOMIC_ACQ_REL
#define __NV_ATOMIC_SEQ_CST __ATOMIC_SEQ_CST

// CUTLASS leaves out __grid_constant__ for every clang, though this one has it. Its kernels would then copy their
// tensor maps to local memory, where the hardware cannot use them.
#ifndef CUTLASS_GRID_CONSTANT_SUPPORTED
#define CUTLASS_GRID_CONSTANT_SUPPORTED
#endif
