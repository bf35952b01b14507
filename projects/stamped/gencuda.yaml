# A fetched dependency, a CMake package, a check, a config header and a git stamp. It needs fmt to be installed.
version: 2.1.0

fetch:
  # gencuda's own repository stands in for a URL, so that the example needs no network.
  examples: {git: ../.., rev: HEAD}

checks:
  HAVE_CPU_COUNT:
    compiles: |
      #include <sched.h>
      int main() { cpu_set_t cpus; return sched_getaffinity(0, sizeof cpus, &cpus) + CPU_COUNT(&cpus); }

targets:
  config:
    type: generated
    template: src/config.h.in
    values: {VERSION: $(version), COMMIT: "$(git.describe:-unknown)"}

  sum:
    type: static_library
    sources: [$(fetch.examples)/projects/kernels/src/reduce/sum.cu]
    include_roots: [$(fetch.examples)/projects/kernels/src/detail]
    defines: {KERNELS_BLOCK: 128}
    public:
      include_roots: [$(fetch.examples)/projects/kernels/include]

  total:
    sources: [src/*.cpp]
    deps: [config, sum]
    packages: [{name: fmt, via: cmake}]
    test:
      - {name: version, args: [--version]}
      - {name: sum, gpu: true}
