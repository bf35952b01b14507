type: shared_library
soversion: 1
sources: [src/*.cu]
deps: [//libs/domain, //libs/horner]
public:
  include_roots: [include]
install: true
