"""What `init` makes of sources alone."""

import pytest

from tests.workspace import KERNEL, MAIN

TWICE = "__device__ int twice(int x) { return 2 * x; }\n"
DECLARED = "__device__ int twice(int);\n"
CALLS = '#include "math.cuh"\n__global__ void k(int* p) { *p = twice(*p); }\n'


def guessed(project, files):
    assert project.write(files).call("init").status == 0
    return (project / "gencuda.yaml").read_text()


def sources_by_target(project):
    return {
        target.name: sorted(source.path.removeprefix(f"{project.root}/") for source in target.sources)
        for target in project.resolve(arches="80").targets
    }


@pytest.mark.parametrize(
    ("files", "needs_rdc"),
    [
        ({"math.cuh": DECLARED + TWICE, "a.cu": CALLS}, False),
        ({"math.cuh": DECLARED, "a.cu": CALLS + TWICE, "b.cu": '#include "math.cuh"\n'}, False),
        ({"math.cuh": DECLARED + '#include "math.cu"\n', "math.cu": TWICE, "a.cu": CALLS}, False),
        ({"math.cuh": DECLARED, "math.cu": TWICE, "a.cu": CALLS}, True),
        ({"a.cu": "extern __constant__ int table[4];", "b.cu": "__constant__ int table[4];"}, True),
    ],
)
def test_rdc_only_where_device_code_is_used_across_sources(project, files, needs_rdc):
    assert ("rdc: true" in guessed(project, files)) == needs_rdc


def test_tests_examples_and_templates_stay_out_of_the_library(project):
    files = {"src/a.cu": KERNEL, "src/version.cpp": "int version = @VERSION@;", "src/check.in.cxx": MAIN}
    files |= {"cmake/probe.cu": MAIN, "tests/one.cu": "TEST(a, b) {}", "src/a_test.cu": "TEST(a, c) {}"}
    files |= {"examples/show.cu": MAIN, "examples/helper.cpp": "", "benchmarks/time.cu": MAIN}
    text = guessed(project, files)
    assert sources_by_target(project) == {
        "common": ["src/a.cu"],
        "show": ["examples/helper.cpp", "examples/show.cu"],
        "time": ["benchmarks/time.cu"],
    }
    assert "# - tests/*.cu" in text
    assert "visibility" not in text


def test_a_folder_of_examples_alone_is_the_product(project):
    guessed(project, {"examples/a.cu": MAIN, "examples/b.cu": KERNEL})
    assert sources_by_target(project) == {"demo": ["examples/a.cu", "examples/b.cu"]}


def test_cuda_in_a_cpp_file_builds(project):
    guessed(project, {"math.cuh": TWICE, "a.cpp": CALLS, "main.cpp": MAIN})
    project.build("--arches", "80")
    assert {entry["file"].rpartition("/")[2] for entry in project.database() if "nvcc" in str(entry)} == {"a.cpp"}


def test_it_points_to_import(project):
    assert "gencuda import cmake" in project.write({"CMakeLists.txt": "", "a.cu": MAIN}).call("init").out


def test_a_string_is_no_comment_and_headers_name_libraries(project):
    text = guessed(project, {"a.cpp": '#include <cublas_v2.h>\nauto glob = "dir/*.txt";\n' + MAIN + "/* end */"})
    assert "static_library" not in text
    assert "libs: [cuda::cublas]" in text


def test_sources_that_define_one_variable_each_make_a_program_with_the_main_beside_them(project):
    files = {
        f"src/{name}.c": f"struct engine {{ int n; }};\nstruct engine chosen = {{{n}}};" for n, name in enumerate("abc")
    }
    main = "#ifdef APP_OS_LINUX\nextern struct engine { int n; } chosen;\n#endif\nint main() { return chosen.n; }"
    guessed(project, files | {"src/common.c": main, "os/linux.c": "", "os/windows.c": "#include <windows.h>"})
    assert project.gencuda("run", "c", status=2).out == ""
