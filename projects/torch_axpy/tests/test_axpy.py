import pytest
import torch
from torch_axpy import axpy


def test_on_the_cpu():
    x, y = torch.rand(2, 1000)
    torch.testing.assert_close(axpy(2, x, y), 2 * x + y)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_stream_of_the_gpu():
    x, y = torch.zeros(2, 1 << 20, device="cuda")
    axpy(2, x, y)  # Loading a kernel waits for every stream.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # A kernel on any other stream would see x before it is filled.
        out = axpy(2, x.fill_(3), y)
    torch.cuda.synchronize()
    assert out.eq(6).all()
