"""`gencuda kernels`, against what ptxas itself says."""

import json
import re

import pytest

from tests import tools

SOURCE = """
    template <class T, int N> __global__ void __launch_bounds__(1024, 2) heavy(T* p, int n) {
      T a[N];
      __shared__ T tile[N];
      for (int i = 0; i < N; i++) a[i] = tile[i] = p[i * n];
      for (int j = 0; j < n; j++) {
    #pragma unroll
        for (int i = 0; i < N; i++) a[i] = a[i] * a[(i + 7) % N] + tile[j];
      }
      for (int i = 0; i < N; i++) p[i * n] = a[i];
    }
    template __global__ void heavy<double, 24>(double*, int);
    template __global__ void heavy<float, 2>(float*, int);
    __global__ void twin(int* p) { *p = 0x1234; }
    __global__ void twin(float* p) { *p = 1; }
"""
SAID_BY_PTXAS = re.compile(
    r"entry function '(\w+)' for 'sm_(\d+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores, "
    r"(\d+) bytes spill loads.*?Used (\d+) registers",
    re.DOTALL,
)


def listed(project, *arguments):
    return json.loads(project.call("kernels", "--json", *arguments).out)


def test_figures_code_and_changes(project):
    tools.need("nvdisasm")
    flags = "flags: {ptxas: -v, cuda: [-Xfatbin, -compress-all]}"
    project.write({"k.cu": SOURCE}).manifest(f"type: objects\nsources: k.cu\narches: [80, 120]\n{flags}").configure()
    assert "no kernel has been built" in project.call("kernels").err
    said = {found[:2]: list(map(int, found[2:])) for found in SAID_BY_PTXAS.findall(project.ninja().out)}
    keys = ("stack", "spill_stores", "spill_loads", "registers")
    assert {(row["symbol"], row["arch"]): [row[key] for key in keys] for row in listed(project)} == said
    (row,) = listed(project, "heavy<double,*>", "--arch", "sm_80")
    assert row["name"] == "heavy<double, 24>" and row["spill_stores"] > 0 and row["shared"] == 192
    assert [row["shared"] for row in listed(project, "--arch", "120")] == [192, 8, 0, 0]
    assert "\ntwin(int*)  in k.cu\n" in (text := project.call("kernels").out) and "\nheavy<float, 2>  in k.cu\n" in text
    assert "\n  twin(float*)\n  twin(int*)" in project.call("kernels", "twin", "--sass").err
    assert "the nearest are:\n  heavy<float, 2>" in project.call("kernels", "heavy<float, 3>").err
    sass = project.call("kernels", "twin(int*)", "--sass", "--arch", "80").out
    assert "0x1234" in sass and sass.count("EXIT") == 1
    assert project.call("kernels", "twin(int*)", "--ptx", "--arch", "120").out.count(".entry") == 1

    project.write({"k.cu": SOURCE + "a slip"}).ninja(status=1)
    project.write(
        {"k.cu": SOURCE.replace("0x1234", "0x4321 + p[1] / p[2] / p[3]").replace("float, 2", "float, 3")}
    ).ninja()
    states = {row["signature"]: row["state"] for row in listed(project, "--arch", "80")}
    assert list(states.values()) == ["same", "removed", "new", "same", "changed"]
    assert re.search(r"\d+ \(\+\d+\) .* changed", project.call("kernels", "twin(int*)").out)
    assert re.search(r"\n-.*0x1234.*\n\+.*0x4321", project.call("kernels", "twin(int*)", "--diff").out, re.DOTALL)
    assert "\n+" in project.call("kernels", "twin(int*)", "--diff", "--ptx").out
    assert "has not changed" in project.call("kernels", "twin(float*)", "--diff").out


def test_a_literal_that_lies_outside_the_instructions_is_a_change(project):
    tools.need("nvdisasm")
    source = "__global__ void k(double* p) { *p = *p * 1.2345678901 + p[1]; }"
    project.write({"k.cu": source}).manifest("type: objects\nsources: k.cu\narches: 80").build()
    project.write({"k.cu": source.replace("1.23", "1.73")}).ninja()
    assert [row["state"] for row in listed(project)] == ["changed"]
    assert "\n+// c[0x2][0x4] = 0x3ffbc0ca\n" in project.call("kernels", "--diff").out


@pytest.mark.thorough
def test_static_kernels_of_one_name_in_a_device_link_are_told_apart(project):
    source = "static __global__ void k(int* p) { *p = %d; }\nvoid %s() { k<<<1, 1>>>(0); }"
    project.write({"a.cu": source % (1, "a"), "b.cu": source % (2, "b")})
    project.manifest("type: shared_library\nsources: [a.cu, b.cu]\narches: 80\nrdc: true").build()
    project.write({"a.cu": source % (2, "a")}).ninja()
    assert sorted(row["state"] for row in listed(project)) == ["changed", "same"]
    project.write({"a.cu": source % (3, "a")}).ninja()
    assert sorted(row["state"] for row in listed(project)) == ["changed", "same"]
