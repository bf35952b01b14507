import sys

import pytest

from tests import tools
from tests.workspace import KERNEL


def test_a_pkg_config_package_reaches_the_link_through_an_archive(project, monkeypatch):
    tools.need("pkg-config")
    project.write(
        {
            "gencuda.yaml": """
                targets:
                  lib: {type: static_library, sources: lib.c, packages: [{name: ext, version: ">=1.2"}]}
                  app: {sources: main.c, deps: lib}
            """,
            "../ext/ext.pc": "Name: e\nDescription: e\nVersion: 1.10\nCflags: -I${pcfiledir} -DBONUS=1\n"
            "Libs: -L${pcfiledir} -lext",
            "../ext/ext.h": "int ext(void);",
            "../ext/ext.c": "int ext(void) { return 8; }",
            "lib.c": "#include <ext.h>\nint lib(void) { return ext() + BONUS; }",
            "main.c": "#ifdef BONUS\n#error leaked\n#endif\nint lib(void); int main(void) { return lib(); }",
        }
    ).run("gcc", "-shared", "ext.c", "-o", "libext.so", folder="../ext")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(project.root.parent / "ext"))
    project.build()
    project.run("build/bin/app", status=9)

    monkeypatch.delenv("PKG_CONFIG_PATH")
    project.write({"../ext/ext.pc": (project / "../ext/ext.pc").read_text().replace("1.10", "1.1")})
    assert "is version 1.1, not >=1.2" in project.ninja(status=1).err


def test_a_missing_package_is_an_error_unless_optional(project):
    assert "package 'no-such' was not found" in project.manifest("sources: a.c\npackages: no-such", "a.c").refusal()
    project.manifest(
        "sources: a.c\npackages: {name: no-such, optional: true}\nwhen: {unless: {package: no-such}, defines: WITHOUT}"
    )
    assert "-DWITHOUT" in project.flags("a.c")


@pytest.mark.thorough
def test_openmp_threads_and_mpi_work_from_cuda(project):
    tools.need("mpicxx")
    source = """
        #include <mpi.h>
        #include <thread>
        int main() {
          int count = 0, started = 1;
          std::thread([&] { MPI_Initialized(&started); }).join();
        #pragma omp parallel num_threads(3) reduction(+ : count)
          ++count;
          return count + 10 * started;
        }
    """
    manifest = "sources: a.cu\narches: 80\npackages: [openmp, threads, {name: mpi, version: '>=3'}]"
    project.write({"gencuda.yaml": manifest, "a.cu": source}).build()
    project.run("build/bin/demo", status=3)


def test_the_driver_links_without_a_driver_and_its_stub_is_never_loaded(project):
    project.write(
        {
            "gencuda.yaml": """
                targets:
                  lib: {type: shared_library, sources: lib.cpp, libs: cuda::driver}
                  app: {sources: main.cpp, deps: lib}
            """,
            "lib.cpp": "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n#include <cuda.h>\n"
            "int f() { return cuInit(0) + cuMemFree(0) + cuMemcpyHtoD(0, 0, 0) + cuStreamQuery(0); }",
            "main.cpp": "int f(); int main() { return f(); }",
        }
    ).build()
    assert "libcuda.so.1" in tools.dynamic(project / "build/lib/liblib.so", "NEEDED")
    assert not tools.dynamic(project / "build/lib/liblib.so", "RUNPATH")


def test_a_toolkit_library_is_found_in_a_wheel_s_layout(project, monkeypatch):
    wheel = "../site/nvidia/extra"
    project.write(
        {
            "gencuda.yaml": "sources: a.cpp\nlibs: cuda::extra",
            "a.cpp": "#include <cuda_runtime_api.h>\n#include <extra.h>\nint main() { return extra(); }",
            f"{wheel}/include/extra.h": "int extra();",
            f"{wheel}/lib/e.cpp": "int extra() { return 6; }",
        }
    ).run("g++", "-shared", "e.cpp", "-Wl,-soname,libextra.so.2", "-o", "libextra.so.2", folder=f"{wheel}/lib")
    assert "has no library 'extra'" in project.refusal()
    monkeypatch.setattr(sys, "path", [*sys.path, str(project.root.parent / "site")])
    project.build()
    project.run("build/bin/demo", status=6)


def test_cxx_beside_cuda_can_use_thrust(project):
    files = {"a.cu": KERNEL, "b.cpp": "#include <thrust/version.h>\nint main() { return THRUST_VERSION == 0; }"}
    project.write(files | {"gencuda.yaml": "sources: [a.cu, b.cpp]\narches: 80"}).gencuda("run")


@pytest.mark.gpu
def test_cublas_links_and_runs(project):
    source = """
        #include <cublas_v2.h>
        #include <cuda_runtime.h>
        int main() {
          cublasHandle_t handle;
          float *sides, norm = 0;
          cublasCreate(&handle);
          cudaMallocManaged(&sides, 2 * sizeof(float));
          sides[0] = 3, sides[1] = 4;
          cublasSnrm2(handle, 2, sides, 1, &norm);
          return norm + 0.5f;
        }
    """
    project.write({"gencuda.yaml": "sources: a.cpp\nlibs: cuda::cublas", "a.cpp": source}).gencuda("run", status=5)
