"""What works in a build works for the users of what is installed, on another machine."""

import json
import os
import re
import shlex
import shutil

import pytest

from tests import tools
from tests.exports.consumers import build_with_cmake, configure_cmake, files_naming, pkg_config
from tests.workspace import Workspace

AWKWARD = r'"a; b,c [#$x \\ \"q\" ${y} $<z> `w`"'
CHECKS = f"""
    #include <string.h>
    #include <k.h>
    int main(void) {{
      if (strcmp(TEXT, {AWKWARD}) || ADD(1, 2) != 3 || FIRST + SECOND != 3 || LANGUAGE != EXPECTED) return 1;
      return k();
    }}
"""
FLAGS = f"""
    defines: [{json.dumps("TEXT=" + AWKWARD)}, "ADD(a,b)=a+b"]
    include_roots: include
    flags:
      host: [-include, $(dir)/include/first.h, -include, $(dir)/config/second.h]
      c: [-DLANGUAGE=1]
      cxx: [-D, LANGUAGE=2]
      cuda: [-DLANGUAGE=3]
      link: [-Xlinker, -z, -Xlinker, now, -u, pulled, "-Wl,--version-script=$(dir)/config/v.map"]
"""
HEADERS = {
    "include/k.h": '#ifdef __cplusplus\nextern "C"\n#endif\nint k(void);',
    "include/first.h": "#define FIRST 1",
    "config/second.h": "#define SECOND 2",
    "config/v.map": "{ global: *; };",
}
USE = "add_executable({0} {1})\ntarget_link_libraries({0} k::k)\ntarget_compile_definitions({0} PRIVATE EXPECTED={2})\n"


def indented(text):
    return "\n".join(f"  {line.strip(' ') if line.isspace() else line[4:]}" for line in text.splitlines())


def install_and_leave(project, tmp_path, *arguments, **options):
    """Returns the prefix, moved, with the checkout emptied."""
    project.gencuda("install", "--prefix", tmp_path / "first", *arguments, **options)
    shutil.rmtree(project.root)
    project.root.mkdir()
    prefix = (tmp_path / "first").rename(tmp_path / "the prefix")
    assert files_naming(prefix, project.root) == []
    return prefix


def write_library(project, more=""):
    manifest = (
        f"name: k\ntype: static_library\nsources: [k.c, pulled.c]\ninstall: true\n{more}\npublic:{indented(FLAGS)}"
    )
    return project.write(HEADERS | {"gencuda.yaml": manifest, "pulled.c": "int pulled;"})


@pytest.mark.thorough
def test_flags_prebuilt_libraries_and_packages_survive(project, tmp_path):
    package = Workspace(tmp_path / "ext").write(
        {
            "ext.pc": "Name: e\nDescription: e\nVersion: 1\nLibs: -L${pcfiledir} -lext\nLibs.private: -lm",
            "e.c": "double cbrt(double); volatile double x = 8; int ext(void) { return cbrt(x) + 0.5; }",
        }
    )
    package.run("sh", "-c", "gcc -c e.c && ar qc libext.a e.o")
    write_library(project, "libs: [vendor/libs.a, d]\nlib_dirs: vendor\npackages: [ext, openmp, threads]").write(
        {
            "k.c": "int s(), d(), ext(), omp_get_num_procs();\n"
            "int k(void) { return s() + d() + ext() + !omp_get_num_procs(); }",
            "vendor/s.c": "int s(void) { return 10; }",
            "vendor/d.c": "int d(void) { return 30; }",
        }
    )
    make = "gcc -c s.c && ar qc libs.a s.o && gcc -shared d.c -Wl,-soname,libd.so.1 -o libd.so.1.2"
    project.run("sh", "-c", f"{make} && ln -s libd.so.1.2 libd.so.1 && ln -s libd.so.1 libd.so", folder="vendor")
    prefix = install_and_leave(project, tmp_path, env={"PKG_CONFIG_PATH": str(package.root)})
    moved = package.root.rename(tmp_path / "elsewhere")
    project.write({"user/a.c": CHECKS, "user/a.cpp": CHECKS})

    def check(program):
        project.run(program, status=42)
        assert "BIND_NOW" in tools.output("readelf", "-d", project / program)
        assert "pulled" in tools.output("nm", project / program)

    body = "find_package(k REQUIRED)\n" + USE.format("c", "a.c", 1) + USE.format("cxx", "a.cpp", 2)
    missing = configure_cmake(project, prefix, body, languages="C CXX", status=1)
    assert "k::k needs the pkg-config package ext" in missing.err
    build_with_cmake(project, prefix, body, languages="C CXX", env={"PKG_CONFIG_PATH": str(moved)})
    check("user/out/c")
    check("user/out/cxx")

    libs = [*pkg_config(project, prefix, "--libs", "--static", "k", also=moved), f"-Wl,-rpath,{prefix}/lib"]
    cflags = pkg_config(project, prefix, "--cflags", "k", also=moved)
    project.run("gcc", "user/a.c", *cflags, "-DLANGUAGE=0", "-DEXPECTED=0", *libs)
    check("./a.out")
    project.run(
        "g++", "user/a.cpp", *pkg_config(project, prefix, "--variable=cxx_flags", "k", also=moved), "-c", "-DEXPECTED=2"
    )
    project.run("g++", "a.o", *libs)
    check("./a.out")


@pytest.mark.slow
def test_flags_survive_for_nvcc(project, tmp_path):
    write_library(project).write({"k.c": "int k(void) { return 42; }"})
    prefix = install_and_leave(project, tmp_path)
    project.write({"user/a.cu": CHECKS})
    body = "find_package(k REQUIRED)\n" + USE.format("cuda", "a.cu", 3)
    body += "set_target_properties(cuda PROPERTIES CUDA_SEPARABLE_COMPILATION ON)"
    nvcc = tools.toolkit().nvcc
    build_with_cmake(project, prefix, body, "-DCMAKE_CUDA_ARCHITECTURES=80", languages="CUDA", env={"CUDACXX": nvcc})
    project.run("user/out/cuda", status=42)
    project.run(nvcc, "-c", "user/a.cu", "-DEXPECTED=3", *pkg_config(project, prefix, "--variable=cuda_flags", "k"))
    project.run(nvcc, "a.o", prefix / "lib/libk.a")
    project.run("./a.out", status=42)


def test_versions_and_components(project, tmp_path):
    project.manifest("name: k\nversion: 1.5.0\ntype: headers\ninstall: true").gencuda("install", "--prefix", tmp_path)
    found = {"", "1", "1.5 EXACT", "1.0...1.5", "0.5...<3", "COMPONENTS k", "COMPONENTS k OPTIONAL_COMPONENTS nope"}
    asked = sorted(found | {"0", "1.6", "2", "1.4 EXACT", "1.0...<1.5", "1.0...1.2", "1.6...2", "COMPONENTS nope"})
    body = "".join(f'unset(k_DIR CACHE)\nfind_package(k {ask} QUIET)\nmessage("{ask}=${{k_FOUND}}")\n' for ask in asked)
    body += 'get_target_property(roots k::k INTERFACE_INCLUDE_DIRECTORIES)\nmessage("roots=${roots}")'
    answers = dict(re.findall(r"(?m)^(.*)=(\d?)$", configure_cmake(project, tmp_path, body).err))
    assert answers == {ask: str(int(ask in found)) for ask in asked} | {"roots": ""}


@pytest.fixture
def own_toolkit(tmp_path):
    """A toolkit at a path that users do not have."""

    def copy_or_link(original, path):
        """No hard links: making one counts as a change to the original, which other tests are reading."""
        is_used = os.path.basename(path).startswith(("nvcc", "libcudart", "libcuda."))
        (shutil.copy if is_used else os.symlink)(original, path)

    shutil.copytree(tools.toolkit().root, tmp_path / "toolkit", symlinks=True, copy_function=copy_or_link)
    return tmp_path / "toolkit"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("kind", "cudart"),
    [
        ("static", "static"),
        *(pytest.param(*pair, marks=pytest.mark.slow) for pair in [("static", "shared"), ("shared", "shared")]),
    ],
)
def test_the_runtime_and_the_driver_need_no_toolkit_of_the_builder_s(project, tmp_path, own_toolkit, kind, cudart):
    source = """
        #include <cuda.h>
        #include <cuda_runtime_api.h>
        int k(int driver) { int version = 0; cudaRuntimeGetVersion(&version); return driver ? cuInit(0) : version; }
    """
    manifest = f"name: k\ntype: {kind}_library\nsources: k.c\nlibs: cuda::driver\ncudart: {cudart}\ninstall: true"
    project.write({"gencuda.yaml": manifest, "k.c": source})
    prefix = install_and_leave(project, tmp_path, "--nvcc", own_toolkit / "bin/nvcc")
    shutil.rmtree(own_toolkit)
    assert files_naming(prefix, own_toolkit) == []

    project.write({"user/a.c": "int k(int); int main(void) { return k(0) < 12000; }"})
    body = "find_package(k REQUIRED)\n" + USE.format("a", "a.c", 0)
    body += "find_package(PkgConfig)\npkg_check_modules(K REQUIRED IMPORTED_TARGET k)\n"
    body += "add_executable(b a.c)\ntarget_link_libraries(b PkgConfig::K)"
    build_with_cmake(project, prefix, body, languages="C")
    project.run("gcc", "user/a.c", *pkg_config(project, prefix, "--libs", "k"), f"-Wl,-rpath,{prefix}/lib")
    assert not list(prefix.rglob("libcuda.so.1")), "the loader must never find the stub"
    (project / "driver").mkdir()
    (project / "driver/libcuda.so.1").symlink_to(next(prefix.rglob("libcuda.so")))
    for program in ("user/out/a", "user/out/b", "./a.out"):
        project.run(program, env={"LD_LIBRARY_PATH": str(project / "driver")})


def test_a_public_toolkit_library_is_found_in_the_user_s_toolkit(project, tmp_path, own_toolkit):
    library = "gcc -shared -x c - -Wl,-soname,libextra.so.2 -o " + shlex.quote(f"{own_toolkit}/lib/libextra.so.2")
    project.run("sh", "-c", f"echo 'int extra(void) {{ return 6; }}' | {library}")
    project.manifest("name: k\ntype: headers\npublic: {libs: cuda::extra}\ninstall: true")
    assert "cudaroot=DIR" in project.configure("--nvcc", own_toolkit / "bin/nvcc").err
    prefix = install_and_leave(project, tmp_path)
    theirs = own_toolkit.rename(tmp_path / "theirs")
    assert files_naming(prefix, own_toolkit) == []

    project.write({"user/a.c": "#include <cuda_runtime_api.h>\nint extra(void); int main(void) { return extra(); }"})
    body = "find_package(k REQUIRED)\n" + USE.format("a", "a.c", 0)
    build_with_cmake(project, prefix, body, f"-DCUDAToolkit_ROOT={theirs}", languages="C")
    project.run("user/out/a", status=6)
    flags = pkg_config(project, prefix, f"--define-variable=cudaroot={theirs}", "--cflags", "--libs", "k")
    project.run("gcc", "user/a.c", *flags)
    project.run("./a.out", status=6)


def test_a_program_takes_the_libraries_that_it_loads_along(project, tmp_path, own_toolkit):
    project.write(
        {
            "gencuda.yaml": "sources: a.c\nlibs: [vendor/libv.so, cuda::runtime]\ncudart: shared\ninstall: true\n"
            "flags: {link: ['-Wl,-rpath,$(dir)/vendor']}",
            "a.c": "#include <cuda_runtime_api.h>\n"
            "int v(void); int main(void) { int n; return v() + cudaRuntimeGetVersion(&n); }",
            "vendor/v.c": "int w(void); int v(void) { return w(); }",
            "vendor/w.c": "int w(void) { return 7; }",
        }
    )
    make = "gcc -shared w.c -o libw.so && gcc -shared v.c -L. -lw '-Wl,-rpath,$ORIGIN' -o libv.so"
    project.run("sh", "-c", make, folder="vendor")
    prefix = install_and_leave(project, tmp_path, "--nvcc", own_toolkit / "bin/nvcc")
    shutil.rmtree(own_toolkit)
    assert files_naming(prefix, own_toolkit) == []
    project.run(prefix / "bin/demo", status=7)


def test_only_the_project_s_own_headers_are_installed(tmp_path):
    project = Workspace(tmp_path / "site-packages/demo").manifest(
        "type: headers\npublic: {include_roots: [., env/include]}\ninstall: true",
        *("mine.h", "env/pyvenv.cfg", "env/include/theirs.h", "other/site-packages/theirs.h"),
    )
    assert "refers to env/include" in project.configure().err
    for _ in range(2):
        project.gencuda("install", "--prefix", "out")
    assert [path.name for path in (project / "out").rglob("*.h")] == ["mine.h"]


def test_a_language_s_settings_and_a_private_archive_s_link_flags(project):
    project.manifest(
        """
        targets:
          base: {type: static_library, sources: a.c, public: {flags: {link: [-z, now]}}}
          top:
            type: static_library
            sources: a.c
            deps: base
            install: true
            public: {defines: ALL, flags: {ptxas: [-v], asm: [-DASM]}}
        """,
        "a.c",
    )
    interface = project.resolve(sanitize="address").targets[-1].installation.interface
    assert interface.defines == ("ALL",)
    assert {kind: flags for kind, flags in interface.flags.items() if flags} == {
        "cuda": ("-DALL", "-Xptxas", "-v"),
        "asm": ("-DASM",),
        "link": ("-Wl,-z,now", "-fsanitize=address"),
    }


@pytest.mark.parametrize(
    ("left", "right", "warns"),
    [
        ("deps: base, device_link: true", "deps: base, device_link: true", True),
        ("deps: base, device_link: true", "deps: base", True),
        ("device_link: true", "deps: left, device_link: true", True),
        ("deps: base", "deps: left, device_link: true", False),
        ("deps: base", "deps: base", False),
        ("deps: base, device_link: true", "device_link: true", False),
    ],
)
def test_archives_that_cannot_share_a_program_get_a_warning(project, left, right, warns):
    project.manifest(
        f"""
        arches: 80
        rdc: true
        targets:
          base: {{type: static_library, sources: a.cu}}
          left: {{type: static_library, sources: a.cu, install: true, {left}}}
          right: {{type: static_library, sources: a.cu, install: true, {right}}}
        """,
        "a.cu",
    ).resolve()
    assert any("cannot be linked into one program" in notice.message for notice in project.notices) == warns
