from types import SimpleNamespace

import pytest

from gencuda.report.advice import advice_for
from gencuda.report.page import Step

KERNELS = {f"scale<{number}>" for number in range(5)} | {"fill"}


@pytest.mark.parametrize(
    ("seconds", "settings", "expected"),
    [
        ({"compile": 9}, {}, ["--pipeline staged", "--focus 'scale<...>'", "split_compile: true", "--profile quick"]),
        ({"cicc": 9, "cudafe++": 1}, {"split_compile": True, "is_quick": True}, ["--focus 'scale<...>'"]),
        ({"cicc": 4, "cudafe++": 3}, {}, ["--cuda-compiler clang"]),
        ({"cicc": 1, "the host compile": 9}, {}, ["Most goes to its host code"]),
        ({"compile": 9}, {"code": SimpleNamespace(arches=())}, ["precompiled_header"]),
    ],
)
def test_the_advice_follows_the_slowest_stage(seconds, settings, expected):
    usual = dict.fromkeys(("first_header", "share_ptx", "split_compile", "is_quick"), False)
    compiled = SimpleNamespace(**{"code": SimpleNamespace(arches=[80]), **usual, **settings})
    steps = [Step("k.cu", kind, "80", 0, length) for kind, length in seconds.items()]
    advice = list(advice_for(compiled, steps, KERNELS))
    assert all(words in sentence for words, sentence in zip(expected, advice, strict=True))
