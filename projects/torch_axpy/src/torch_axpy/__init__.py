import torch

from . import _C  # noqa: F401 (importing it registers the operator)


def axpy(a: float, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Returns a * x + y."""
    return torch.ops.torch_axpy.axpy(a, x.contiguous(), y.contiguous())
