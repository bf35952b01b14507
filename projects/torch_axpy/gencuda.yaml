version: 0.1.0
type: python_extension
module: torch_axpy._C
sources: [csrc/*.cpp, csrc/*.cu]
pipeline: staged

# With both stable ABIs, one wheel serves every later Python and torch. For all of ATen, write packages: [torch].
abi3: "3.10"
packages: [{name: torch, stable: "2.10"}]
