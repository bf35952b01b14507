targets:
  make_roots:
    sources: [make_roots.cpp]
    deps: [//libs/field]
  roots:
    type: generated
    command: [$(target.make_roots), $(out)]
    outputs: [roots.h]
