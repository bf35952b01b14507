import pytest
from nanobind_sum import gpu_count, sum_on_gpu


def test_nothing_adds_up_to_zero():
    assert sum_on_gpu([]) == 0


@pytest.mark.skipif(not gpu_count(), reason="needs a GPU")
def test_on_the_gpu():
    assert sum_on_gpu(range(-10, 1000)) == sum(range(-10, 1000))
