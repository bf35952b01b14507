type: shared_library
arches: major
sources: [src/**/*.cu, src/*.cpp]
include_roots: [include, src/detail]
defines:
  KERNELS_BLOCK: 256
  KERNELS_VERSION: '"1.0"'
flags:
  host: [-Wall, -fvisibility=hidden]
