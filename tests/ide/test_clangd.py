import re

import pytest

from tests import tools

THRUST = """
    #include <cub/block/block_reduce.cuh>
    #include <thrust/device_vector.h>
    #include <thrust/sort.h>
    #include "sum.cuh"
    int main() {
      thrust::device_vector<int> values(BLOCK);
      thrust::sort(values.begin(), values.end());
      sum<<<1, BLOCK>>>(thrust::raw_pointer_cast(values.data()));
      return cudaDeviceSynchronize();
    }
"""
HEADER = """
    #pragma once
    #include <cub/block/block_reduce.cuh>
    __global__ void sum(int* values) {
      using Reduce = cub::BlockReduce<int, BLOCK>;
      __shared__ Reduce::TempStorage storage;
      values[threadIdx.x] = Reduce(storage).Sum(values[threadIdx.x]);
    }
"""


def errors(project, name):
    log = project.run(tools.need("clangd-19"), f"--check={name}", "--check-locations=false", status=None).err
    assert "Loaded compilation database" in log
    return re.findall(r"^E\[[^]]*\] \[\w+\] (.*)$", log, re.MULTILINE)


@pytest.mark.thorough
def test_clangd_shows_no_false_error_and_every_real_one(project):
    manifest = """
        sources: [src/*.cu, include/sum.cpp]
        include_roots: include
        defines: {BLOCK: 64}
        arches: [80, 100f, 120]
        flags: {cuda: --use_fast_math -maxrregcount=64, host: -fno-gnu-unique}
    """
    files = {
        "gencuda.yaml": manifest,
        "src/a.cu": THRUST,
        "include/sum.cuh": HEADER,
        "include/sum.cpp": "int x = BLOCK;",
    }
    project.write(files).configure()
    assert [errors(project, name) for name in ("src/a.cu", "include/sum.cuh", "include/sum.cpp")] == [[], [], []]

    project.write({"src/new.cu": "__global__ void k() { int x = BLOCK + nonsense; }"}).ninja("build.ninja")
    assert errors(project, "src/new.cu") == ["Line 1: use of undeclared identifier 'nonsense'"]
    assert len(project.database()) == len(project.database("build/clangd")) == 3


def test_a_users_clangd_file_is_left_alone(project):
    project.manifest("sources: a.cu", "a.cu").write({".clangd": "Index: {Background: Skip}\n"})
    advice = project.configure().err
    assert 'CompilationDatabase: "build/clangd"' in advice
    assert (project / ".clangd").read_text() == "Index: {Background: Skip}\n"
    project.write({".clangd": advice.partition("add:\n")[2]})
    assert not project.configure().err
