from ._core import gpu_count, sum_on_gpu

__all__ = ["gpu_count", "sum_on_gpu"]
