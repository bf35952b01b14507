"""Generates the sources that are built. Each folder is one static library."""

from pathlib import Path
from typing import NamedTuple

FIELD_HEADER = """\
#pragma once
#include <cstdint>

__device__ __forceinline__ uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, uint32_t& carry) {
  uint32_t low, high;
  asm("mad.lo.cc.u32 %0, %2, %3, %4; madc.hi.u32 %1, %2, %3, 0;" : "=&r"(low), "=r"(high) : "r"(a), "r"(b), "r"(c));
  asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(carry));
  carry = high;
  return low;
}

// Montgomery arithmetic on N limbs, unrolled by templates as proving systems do it.
template <int N, uint32_t Seed>
struct Field {
  uint32_t limb[N];

  template <int I> static constexpr uint32_t modulus = (Seed * 2654435761u + I * 40503u) | 1u;

  template <int I = 0> __device__ __forceinline__ uint32_t add_row(const Field& a, uint32_t b, uint32_t carry = 0) {
    if constexpr (I == N) return carry;
    else {
      limb[I] = multiply_add(a.limb[I], b, limb[I], carry);
      return add_row<I + 1>(a, b, carry);
    }
  }
  template <int I = 0> __device__ __forceinline__ uint32_t reduce(uint32_t m, uint32_t carry = 0) {
    if constexpr (I == N) return carry;
    else {
      uint64_t wide = uint64_t{modulus<I>} * m + limb[I] + carry;
      if constexpr (I > 0) limb[I - 1] = uint32_t(wide);
      return reduce<I + 1>(m, uint32_t(wide >> 32));
    }
  }
  __device__ __forceinline__ Field operator*(const Field& other) const {
    Field product{};
#pragma unroll
    for (int i = 0; i < N; ++i) {
      uint32_t top = product.add_row(*this, other.limb[i]);
      product.limb[N - 1] = top + product.reduce(product.limb[0] * Seed);
    }
    return product;
  }
  __device__ __forceinline__ Field operator+(const Field& other) const {
    Field sum = *this;
    sum.add_row(other, 1);
    return sum;
  }
};

template <class F, int Round>
__device__ __forceinline__ void butterflies(F& a, F& b, const F& twiddle) {
  if constexpr (Round > 0) {
    F product = b * twiddle;
    b = a + product + twiddle;
    a = a + product;
    butterflies<F, Round - 1>(a, b, twiddle);
  }
}

// Only the light sources use this.
template <class F>
__device__ __forceinline__ F blend(const F& a, const F& b) { return a + b; }
"""

FIELD_SOURCE = """\
#include "shared.cuh"

static int blocks_for(int count) { return count / 64; }

template <int N, uint32_t Seed>
__global__ void transform(Field<N, Seed>* data, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Field<N, Seed> a = data[i], b = data[i + count];
  butterflies<Field<N, Seed>, ROUNDS>(a, b, data[0]);
  data[i] = RESULT;
  data[i + count] = b;
}

template <int... Seeds>
void launch(void* data, int count) {
  constexpr int base = INDEX * 100;
  (transform<LIMBS, base + Seeds><<<blocks_for(count), 64>>>((Field<LIMBS, base + Seeds>*)data, count), ...);
}

void run_INDEX(void* data, int count) { launch<SEEDS>(data, count); }
"""


def field_source(kernels, limbs, rounds, result="a"):
    values = {"SEEDS": ", ".join(str(2 * seed + 1) for seed in range(kernels)), "LIMBS": limbs, "ROUNDS": rounds}
    text = FIELD_SOURCE.replace("RESULT", result)
    for name, value in values.items():
        text = text.replace(name, str(value))
    return text


THRUST_HEADER = """\
#pragma once
#include <thrust/device_vector.h>
#include <thrust/transform_reduce.h>
"""

THRUST_SOURCE = """\
#include "shared.cuh"

struct Square_INDEX {
  __host__ __device__ float operator()(float x) const { return x * x; }
};

float run_INDEX(int count) {
  thrust::device_vector<float> values(count, 1.0f);
  return thrust::transform_reduce(values.begin(), values.end(), Square_INDEX{}, 0.0f, thrust::plus<float>{});
}
"""


TINY_SOURCE = """\
#include "shared.cuh"

__global__ void mark_INDEX(int* out) {
#ifdef __CUDA_ARCH__
  *out = __CUDA_ARCH__;
#endif
}

void run_INDEX(int* out) { mark_INDEX<<<1, 1>>>(out); }
"""


MAJOR = (80, 86, 89, 90, 100, 120)
HEADER, FIRST_SOURCE = "include/shared.cuh", "lib0/k0.cu"
TOP = "#pragma once\n"
UNUSED = "inline int on_the_host(int x) { return x + 1; }\n__device__ inline int unused(int x) { return x + 2; }\n"
HEADER_EDITS = (
    ("Comment added to the shared header", HEADER, TOP, TOP + "// A comment.\n"),
    ("Host function and unused device function added to it", HEADER, TOP, TOP + UNUSED),
)
HOST_EDIT = (
    "Host code edited in a heavy source, above its kernels",
    FIRST_SOURCE,
    "count / 64;",
    "(count + 63)\n / 64;",
)
KERNEL_EDIT = ("Kernel edited in one source", FIRST_SOURCE, "data[i + count] = b;", "data[i - count] = b;")
LIGHT_EDIT = ("Device function edited that only light sources use", HEADER, "return a + b;", "return b + a + b;")


class Workload(NamedTuple):
    header: str
    source: str
    count: int
    arches: tuple = MAJOR
    edits: tuple = ()
    """Each is a case's name, a file, a text in it, and what takes its place."""
    first_sources: tuple = ()
    """In place of `source`."""
    per_folder: int = 20

    def folders(self):
        """By folder, the names of its sources."""
        starts = range(0, self.count, self.per_folder)
        return {
            f"lib{start // self.per_folder}": [
                f"k{i}.cu" for i in range(start, min(start + self.per_folder, self.count))
            ]
            for start in starts
        }

    def text(self, index):
        text = self.first_sources[index] if index < len(self.first_sources) else self.source
        return text.replace("INDEX", str(index))

    def write(self, root: Path):
        (root / "include").mkdir(parents=True)
        (root / HEADER).write_text(self.header)
        for folder, names in self.folders().items():
            (root / folder).mkdir()
            for name in names:
                (root / folder / name).write_text(self.text(int(name[1:-3])))


HEAVY, LIGHT = field_source(30, 12, 3), field_source(4, 4, 2, "blend(a, b)")
BUILD_WORKLOADS = {
    "prover": Workload(
        FIELD_HEADER, LIGHT, 20, (80, 86, 89, 90), (*HEADER_EDITS, HOST_EDIT, LIGHT_EDIT), first_sources=(HEAVY, HEAVY)
    ),
    "heavy": Workload(FIELD_HEADER, HEAVY, 1, (90,), (KERNEL_EDIT,)),
    "field": Workload(FIELD_HEADER, field_source(10, 4, 2), 2, edits=(KERNEL_EDIT,)),
    "light": Workload(FIELD_HEADER, LIGHT, 4, edits=(("Host code edited in one source", *HOST_EDIT[1:]),)),
    # Its sources are quick to compile, which makes no difference to a cache hit.
    "hits": Workload(FIELD_HEADER, LIGHT, 20, (80, 86, 89, 90), HEADER_EDITS[:1]),
    "thrust": Workload(THRUST_HEADER, THRUST_SOURCE, 2, (80, 90), HEADER_EDITS),
    # The staged pipeline's worst case: nothing to share, and next to no work in each edge.
    "tiny": Workload("", TINY_SOURCE, 4),
}


def configure_workload(count):
    return Workload("", "__global__ void k_INDEX() {}\n", count)
