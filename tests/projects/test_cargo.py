import os

import pytest

from tests import tools


@pytest.fixture
def cargo(project):
    scripts = os.path.dirname(tools.need("gencuda"))
    base = {"PATH": f"{os.environ['PATH']}:{scripts}", "CUDA_ARCHS": "80", "CARGO_TARGET_DIR": str(project / "target")}
    project.example("cargo")
    return lambda *flags, **env: project.run(
        tools.need("cargo"), "test", "--offline", *flags, "--", "--nocapture", env=base | env
    )


@pytest.mark.thorough
def test_real_kernels_static_then_edited_then_shared(project, cargo):
    assert "modulus 2013265921, stubs false" in cargo().out
    assert "Compiling" not in cargo().err
    project.write({"cuda/square.cuh": (project / "cuda/square.cuh").read_text().replace("2013265921", "65537")})
    assert "modulus 65537" in cargo().out
    assert "modulus 65537" in cargo("--features", "shared").out
    assert list((project / "target").rglob("libkernels.so"))
    assert not {"build", "build.ninja", "compile_commands.json", ".clangd"} & set(os.listdir(project.root))


def test_stubs(cargo):
    done = cargo(GENCUDA_CUDA="off")
    assert "stubs true" in done.out
    assert "'kernels' is built from stubs" in done.err
    assert "unexpected `cfg`" not in done.err


@pytest.mark.thorough
def test_stdout_holds_only_directives_in_link_order(project):
    project.write({"inc/h.h": "", "src/a.cu": "#include <h.h>", "b.c": "", "unrelated.cu": "?"}).manifest(
        """
        targets:
          base: {type: static_library, sources: b.c, libs: [cuda::driver]}
          top: {type: static_library, sources: src/*.cu, deps: base, include_roots: inc, defines: "X=$(env.X:-1)"}
          other: {sources: unrelated.cu}
        """
    )
    project.script("bin/ninja", f'echo "$*" >>{project.root.parent.parent}/calls; exec {tools.packaged_ninja()} "$@"')
    env = {"NUM_JOBS": "3", "PATH": f"{project / 'bin'}:{os.environ['PATH']}"}
    lines = project.gencuda("export", "cargo", "top", "-B", "../out", "--arches", "80", env=env).out.splitlines()
    assert all(line.startswith("cargo:") for line in lines)
    libraries = [line.partition("=")[2] for line in lines if "link-lib" in line]
    assert libraries == [
        "static=top",
        "static=base",
        "dylib=cuda",
        "static=cudart_static",
        "dl",
        "rt",
        "pthread",
        "stdc++",
        "m",
    ]
    watched = {
        f"cargo:rerun-if-changed={project / name}" for name in ("gencuda.yaml", "src", "src/a.cu", "inc/h.h", "b.c")
    }
    assert watched | {"cargo:rerun-if-env-changed=X", "cargo:rerun-if-env-changed=CUDACXX"} <= set(lines)
    assert f"cargo:rerun-if-changed={project.root}" not in lines
    assert "-j3" in (project / "../../calls").read_text()
    assert (project / "../out/.gencuda/driver/link/libcuda.so").exists()
    assert "only a static or shared library" in project.call("export", "cargo", "other", "-B", "../out").err
