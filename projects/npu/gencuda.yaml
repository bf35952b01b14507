options:
  platform: {default: a2a3sim, choices: [a2a3, a2a3sim, a5, a5sim], help: The accelerator or its simulator}
  runtime: {default: chain, choices: [chain, waves], help: How the orchestration schedules kernels}
  gxx15: {default: g++-15, help: The g++ 15 that builds simulated kernels}

x-hardware: &hardware {platform: [a2a3, a5]}

include_roots: [include]

toolchains:
  ccec:
    cxx: $(env.ASCEND_HOME_PATH)/bin/ccec
    host: false
    defaults: false
    flags: {cxx: -O3 -g -x cce -std=c++17 --cce-aicore-only}
    include_roots: [$(env.PTO_ISA_ROOT)/include, $(env.PTO_ISA_ROOT)/include/pto]
  hcc:
    cxx: $(env.ASCEND_HOME_PATH)/tools/hcc/bin/aarch64-target-linux-gnu-g++
    cpu: aarch64
    host: false
  gcc15:
    cxx: $(gxx15)

targets:
  $(core):
    matrix: {core: [aic, aiv]}
    sources: [kernels/$(core).cpp]
    when:
      - if: *hardware
        type: objects
        toolchain: ccec
        when:
          - {if: {platform: a2a3, core: aic}, flags: {cxx: --cce-aicore-arch=dav-c220-cube}}
          - {if: {platform: a2a3, core: aiv}, flags: {cxx: --cce-aicore-arch=dav-c220-vec}}
          - {if: {platform: a5, core: aic}, flags: {cxx: --cce-aicore-arch=dav-c310-cube}}
          - {if: {platform: a5, core: aiv}, flags: {cxx: --cce-aicore-arch=dav-c310-vec}}
      - unless: *hardware
        type: module
        toolchain: gcc15
        std: 23
        flags: {cxx: -O2}
        defines: [__CPU_SIM]
        when:
          - {if: {core: aic}, defines: [__DAV_CUBE__]}
          - {if: {core: aiv}, defines: [__DAV_VEC__]}

  orchestration:
    type: module
    sources: [orchestration/*.cpp, runtimes/$(runtime)/src/*.cpp]
    include_roots: [runtimes/$(runtime)/include]
    when:
      # A process can load only one sanitizer runtime, and the kernels bring g++ 15's.
      - &one_sanitizer_runtime {if: {sanitize: true}, toolchain: gcc15}
      - {if: *hardware, toolchain: hcc}

  simulate:
    sources: [tests/simulate.cpp]
    deps: [aic, aiv, orchestration]
    libs: [dl]
    test: {args: [../lib]}
    when:
      - *one_sanitizer_runtime
      - {if: *hardware, enabled: false}
