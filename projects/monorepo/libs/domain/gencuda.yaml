targets:
  domain:
    type: static_library
    sources: [src/*.cu]
    deps: [//tools/roots]
    public:
      include_roots: [include]
      deps: [//libs/field]
  domain_test:
    sources: [tests/domain_test.cu]
    deps: [domain]
    test: {gpu: true}
