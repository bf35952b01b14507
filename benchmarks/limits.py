"""Times each refusal at a stated limit, and configure as a project grows: python -m benchmarks.limits."""

import sys
import tempfile
from pathlib import Path

from benchmarks.contenders import REPOSITORY
from benchmarks.measure import measure


def _aliases():
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    return "\n".join(["x-0: &a0 x", *levels])


def _matrix(keys, sources):
    axes = ", ".join(f"k{key}: {list(range(10))}" for key in range(keys))
    return f"sources: {{files: '{sources}', matrix: {{{axes}}}}}"


CASES = {
    "over 16 MB": (lambda: "#" * (16 * 1024 * 1024 + 1), "larger than 16 MB"),
    "nested over 64": (lambda: "sources: " + "[" * 5_000_000, "more than 64 levels"),
    "aliases past a million nodes": (_aliases, "more than a million nodes"),
    "an alias inside itself": (lambda: "x-a: &a [*a]", "inside its own anchor"),
    "a matrix over 10,000": (lambda: _matrix(9, "s0.c"), "more than 10,000 combinations"),
    "a million sources by matrix": (lambda: _matrix(4, "s*.c"), "more than a million sources"),
    "a million sources in a list": (lambda: "sources: [" + "s0.c, " * 1_000_001 + "]", "more than a million nodes"),
}


def chain(depth, form="deps: [{}]"):
    needs = ["", *(f"library{n}" for n in range(depth))]
    lines = [f"  library{n}: {{type: static_library, sources: s0.c, {form.format(needs[n])}}}" for n in range(depth)]
    return "\n".join(["targets:", *lines, f"  app: {{sources: s0.c, deps: {needs[-1]}}}"])


def main():
    manifests = {name: (text(), 2) for name, (text, _) in CASES.items()}
    for kind, form in (("private", "deps: [{}]"), ("public", "public: {{deps: [{}]}}")):
        manifests |= {f"a {kind} chain {depth:,} deep": (chain(depth, form), 0) for depth in (1000, 2000, 4000)}
    print("| Case | Time | Memory |\n|---|---|---|")
    for name, (text, status) in manifests.items():
        with tempfile.TemporaryDirectory() as folder:
            for number in range(101):
                Path(folder, f"s{number}.c").touch()
            Path(folder, "gencuda.yaml").write_text(text)
            sample = measure([[sys.executable, REPOSITORY / "gencuda", "configure", folder]], {}, 600, status)
        print(f"| {name} | {sample.seconds:.2f} s | {sample.megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
