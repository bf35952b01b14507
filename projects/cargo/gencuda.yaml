options:
  link: {default: static, choices: [static, shared], help: How the crate links the kernels}

targets:
  kernels:
    type: $(link)_library
    sources: [cuda/*.cu]
    stubs: [cuda/stubs.c]
    rdc: true
