version: 1.0.0
flags: {host: [-Wall, -Wextra]}

targets:
  transport:
    type: shared_library
    sources: [src/*.cu, src/*.cpp]
    public: {include_roots: [include]}
    cudart: shared # Its callers make the streams, so they should share its runtime.
    install: true

  $(subject)_test:
    matrix: {subject: [matrix, tree]}
    sources: [tests/$(subject)_test.cpp]
    deps: [transport]
    libs: [cuda::runtime]
    cudart: shared
    test: {gpu: true}
