import html
import re

from tests import tools
from tests.workspace import MAIN

KERNEL = """
    #include "hot.cuh"
    template <class T> __global__ void tiled(T* p, int i) {
      __shared__ T tile[100];
      T local[50];
      for (int k = 0; k < 50; ++k) local[k] = p[k];
      tile[threadIdx.x] = local[i];
      __syncthreads();
      p[0] = tile[i];
    }
    template __global__ void tiled<float>(float*, int);
"""


def table(page, name):
    rows = re.search(rf'<table id="{name}">(.*?)</table>', page, re.DOTALL)[1].split("<tr>")[2:]
    return [
        [html.unescape(re.sub(r"<.*?>", "", cell)).strip() for cell in re.split(r"<td[^>]*>", row)[1:]] for row in rows
    ]


def test_the_report_describes_the_last_build(project):
    manifest = "version: 1\nsources: [k.cu, main.c]\narches: [80, 86, 90]\npipeline: staged"
    project.write({"gencuda.yaml": manifest, "k.cu": KERNEL, "hot.cuh": "", "main.c": MAIN})
    assert "no build to report on" in project.call("report").err
    project.build()
    project.call("report")
    page = (project / "build/report.html").read_text()

    assert not re.search(r"<script|<float>|(src|href)=", page)
    assert [row[:2] for row in table(page, "critical-path")[-2:]] == [
        ["k.cu", "assemble"],
        ["build/bin/demo", "link or other"],
    ]
    slowest = table(page, "sources")[0]
    assert (slowest[0], "cicc:" in slowest[2], "ptxas:" in slowest[2]) == ("k.cu", True, True)
    assert [row[:2] for row in table(page, "headers")] == [["hot.cuh", "1"]]
    rows = table(page, "kernels")
    assert rows[0][:3] == ["demo", "tiled<float>(float*, int)", "sm_80"]
    usage = tools.output(tools.need("cuobjdump"), "-res-usage", project / "build/obj/demo/k.cu.o")
    # cuobjdump counts the kilobyte of shared memory that the driver reserves on sm_90, and ptxas does not.
    figures = re.findall(r"REG:(\d+) STACK:(\d+) SHARED:(\d+)", usage)
    assert [(row[3], row[6], row[7]) for row in rows] == [(*most, str(int(shared) % 1024)) for *most, shared in figures]

    project.write({"main.c": MAIN + "// edited"}).make()
    project.call("report", "-o", "again.html")
    assert [row[0] for row in table((project / "again.html").read_text(), "sources")] == ["main.c"]
