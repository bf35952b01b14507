import os

import pytest

from gencuda.device.contents import read_file
from tests import tools
from tests.workspace import KERNEL

PARTS = {
    "a.cu": '__device__ int b(), c(); extern "C" __global__ void entry(int* p) { *p = b() + c(); }',
    "b.cu": "__device__ int b() { return 40; }",
    "c.cu": "__device__ int c() { return 2; }",
}


def described(path):
    (unit,) = read_file(str(path)).units
    return [image.name for image in unit.images], unit.state


@pytest.mark.thorough
def test_each_type_names_its_files_and_follows_headers(project):
    manifest = "name: k_$(t)\nmatrix: {t: [ptx, cubin, fatbin]}\ntype: $(t)\nsources: k.cu\narches: [80, 90a]"
    project.write({"gencuda.yaml": manifest, "k.cu": '#include "k.h"', "k.h": KERNEL}).build()
    found = {name: described(project / "build/device" / name)[0] for name in os.listdir(project / "build/device")}
    assert found == {
        "k_ptx.compute_80.ptx": ["compute_80"],
        "k_ptx.compute_90a.ptx": ["compute_90a"],
        "k_cubin.sm_80.cubin": ["sm_80"],
        "k_cubin.sm_90a.cubin": ["sm_90a"],
        "k_fatbin.fatbin": ["sm_80", "compute_80", "sm_90a"],
    }
    assert project.write({"k.h": KERNEL + "// edited"}).make() == set(found)


@pytest.mark.thorough
def test_cuda_ptx_and_cubin_link_ahead_of_time(project):
    project.write(PARTS).manifest(
        """
        targets:
          b: {type: ptx, sources: b.cu, rdc: true, arches: 80, output: b.ptx}
          c: {type: cubin, sources: c.cu, rdc: true, arches: [80, 90]}
        """
    ).configure("-B", "parts")
    project.make(folder="parts")
    assert described(project / "parts/device/c.sm_90.cubin") == (["sm_90"], "relocatable")
    sources = "sources: [a.cu, parts/device/*.ptx, parts/device/*.cubin]"
    project.manifest(f"name: all_$(t)\nmatrix: {{t: [cubin, fatbin]}}\ntype: $(t)\n{sources}")
    assert "c.sm_80.cubin cannot serve sm_86: the cubins are for sm_80, sm_90" in project.refusal("--arches", "80,86")
    assert "b.ptx cannot serve sm_75: it is PTX for 80" in project.manifest(
        "type: cubin\nsources: parts/device/b.ptx"
    ).refusal("--arches", "75")

    project.manifest(f"name: all_$(t)\nmatrix: {{t: [cubin, fatbin]}}\ntype: $(t)\n{sources}")
    assert "holds no PTX" in project.configure("--arches", "80,90").err
    project.make()
    assert described(project / "build/device/all_cubin.sm_90.cubin") == (["sm_90"], "whole")
    assert tools.images(project / "build/device/all_fatbin.fatbin") == ({"80", "90"}, set())
    symbols = tools.output("readelf", "-sW", project / "build/device/all_cubin.sm_80.cubin")
    assert [name for name in ("entry", "_Z1bv", "_Z1cv") if f" {name}\n" not in symbols] == []

    project.manifest("type: fatbin\nsources: [parts/whole.cubin]\narches: 90")
    (project / "build/device/all_cubin.sm_90.cubin").rename(project / "parts/whole.cubin")
    project.build()
    assert described(project / "build/device/demo.fatbin")[0] == ["sm_90"]
    assert (
        "is not relocatable"
        in project.manifest("type: cubin\nsources: [a.cu, parts/whole.cubin]\narches: 90").refusal()
    )


def test_embed_declares_each_file_and_follows_edits(project):
    reader = """
        #include <stdio.h>
        #include "my-k.h"
        int main(void) {
          fwrite(my_k_files[1].bytes, 1, my_k_files[1].size, stdout);
          return my_k_file_count != 2 || my_k_files[1].arch != 90 || my_k_compute_80_ptx[my_k_compute_80_ptx_size];
        }
    """
    manifest = "arches: [80, 90]\ntargets:\n  my-k: {type: ptx, sources: k.cu}\n"
    manifest += "  app: {sources: main.c, embed: my-k, data: $(target.my-k)}"
    project.write({"gencuda.yaml": manifest, "k.cu": KERNEL, "main.c": reader}).build()
    assert "main.c.o" not in project.write({"k.cu": KERNEL.replace("kernel", "renamed")}).make()
    assert project.run("build/bin/app").out == (project / "build/bin/my-k.compute_90.ptx").read_text()
    assert "renamed" in project.run("build/bin/app").out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("type: ptx\nsources: [a.cu, b.cu]", "takes one CUDA source"),
        ("type: cubin\nsources: [a.cu, x.c]", "x.c is not CUDA"),
        ("type: cubin\nsources: a.cu\narches: 80,90\noutput: k.cubin", "this target makes 2"),
        ("type: cubin\nsources: x.ptx", "is not an object"),
        ("sources: x.ptx", "only a target of type cubin or fatbin"),
        ("targets: {a: {type: headers}, b: {sources: x.c, embed: a}}", "builds no file to embed"),
    ],
)
def test_refusals(project, text, words):
    assert words in project.manifest(text, *PARTS, "x.c", "x.ptx").refusal()
