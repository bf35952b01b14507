version: 0.1.0
type: python_extension
module: nanobind_sum._core
sources: [csrc/*.cpp, csrc/*.cu]
packages: [nanobind]
pipeline: staged
