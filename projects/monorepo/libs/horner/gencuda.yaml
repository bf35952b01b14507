type: static_library
sources: [src/*.cu]
public:
  include_roots: [include]
  deps: [//libs/field]
