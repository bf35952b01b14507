import json
import os
import shutil
import sys
import sysconfig
import tarfile
import zipfile

import pytest

from tests import tools
from tests.backend.environments import PYPROJECT, Environment, built, extension, hook, run_paths
from tests.fetch.sources import Repository
from tests.workspace import MAIN, Workspace

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
FROM_FILES = PYPROJECT.replace('"version"', '"version", "dependencies", "optional-dependencies"') + (
    "[tool.gencuda.dynamic]\n    dependencies = {file = 'needs.txt'}\n"
    "    optional-dependencies.test = {file = ['more/b.txt']}"
)
SMALL = {
    "pyproject.toml": PYPROJECT,
    "gencuda.yaml": "version: 1.2\ntype: python_extension\nmodule: my_op._C\nsources: a.c\n"
    "options: {n: 1}\ndefines: N=$(n)",
    "a.c": extension("_C", "N"),
}


@pytest.mark.thorough
def test_a_wheel_holds_everything_and_works_once_the_checkout_is_gone(project, tmp_path):
    project.write(
        {
            "pyproject.toml": PYPROJECT + 'license-files = ["COPYING"]\n    scripts = {greet = "my_op:greet"}',
            "gencuda.yaml": """
                version: 1.2
                targets:
                  core: {type: shared_library, sources: core.c, library_version: $(version), libs: vendor/libgiven.so}
                  binding: {type: python_extension, module: my_op.native._C, sources: a.c, deps: core, data: table.txt}
                  tool: {sources: tool.c, deps: core, install: true}
                  broken_test: {sources: broken.c}
                """,
            "given.c": "int given(void) { return 40; }",
            "core.c": "int given(void); int core(void) { return given() + 2; }",
            "a.c": extension("_C", "core()", "int core(void);"),
            "tool.c": '#include <stdio.h>\nint core(void); int main(void) { printf("%d", core()); }',
            "src/my_op/__init__.py": "from .native._C import value\ndef greet(): print('hello')",
            **dict.fromkeys(("broken.c", "table.txt", "COPYING", "vendor/README"), "nonsense"),
            **dict.fromkeys(("src/my_op/native/_C.abi3.so", "src/my_op/__pycache__/a.pyc"), "left over"),
        }
    )
    project.run("gcc", "-shared", "given.c", "-o", "vendor/libgiven.so")
    wheel = built(project, env={"LDFLAGS": f"-Wl,-O1,-rpath,{tmp_path}"})
    tag = f"cp{sysconfig.get_config_var('py_version_nodot')}"
    assert wheel.name == f"my_op-1.2-{tag}-{tag}-{sysconfig.get_platform().replace('-', '_')}.whl"
    assert run_paths(wheel, tmp_path / "unpacked") == {
        f"my_op/native/_C{SUFFIX}": "$ORIGIN/../../my_op.libs/lib",
        "my_op.libs/bin/tool": "$ORIGIN/../lib",
        "my_op.libs/lib/libcore-in-my_op.so.1": "$ORIGIN/.",
        "my_op.libs/lib/libgiven.so": "",
    }
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"my_op/native/table.txt", "my_op-1.2.dist-info/licenses/COPYING"} <= names
    assert not [name for name in names if "abi3" in name or "pyc" in name]

    audit = (tools.need("auditwheel"), "repair", "--wheel-dir", tmp_path / "repaired", wheel)
    project.run(*audit, env={"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"})
    shutil.rmtree(project.root)
    (repaired,) = (tmp_path / "repaired").glob("*manylinux*.whl")
    (environment := Environment(tmp_path / "venv")).install(repaired)
    assert environment.run("import my_op; print(my_op.value())") == "42"
    assert tools.output(environment.folder / "bin/tool") == "42"
    assert tools.output(environment.folder / "bin/greet") == "hello\n"


@pytest.mark.thorough
def test_an_sdist_gives_the_same_wheel_as_its_checkout(project, tmp_path):
    manifest = SMALL["gencuda.yaml"].replace("1.2", "$(git.describe)")
    checkout = Repository(project.root)
    checkout.commit(SMALL | {"gencuda.yaml": manifest, "my_op/__init__.py": "", ".gitignore": "*.key"})
    checkout.git("tag", "v3.1")
    first = built(project.write({"my_op/secret.key": ""})).read_bytes()
    sdist = built(project, "build_sdist").read_bytes()
    assert built(project.write({"a.c": SMALL["a.c"]}), "build_sdist").read_bytes() == sdist
    with tarfile.open(project / "dist/my_op-3.1.tar.gz") as archive:
        names = {name.removeprefix("my_op-3.1/") for name in archive.getnames()}
    assert names == {*SMALL, "my_op/__init__.py", ".gitignore", "PKG-INFO"}
    project.run("tar", "-xf", "dist/my_op-3.1.tar.gz", "-C", tmp_path)
    assert built(Workspace(tmp_path / "my_op-3.1"), env={"GENCUDA_CACHE": "off"}).read_bytes() == first


@pytest.mark.thorough
@pytest.mark.parametrize("frontend", ["build", "uv"])
def test_frontends_pass_settings_and_the_bytes_are_the_same(project, tmp_path, frontend):
    direct = built(project.write(SMALL), settings={"D": "n=5"})
    command = [sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", "--outdir", tmp_path]
    if frontend == "uv":
        command = [tools.need("uv"), "build", "--no-build-isolation", "--python", sys.executable, "-o", tmp_path]
    project.run(*command, "-CD=n=5", env={"PYTHONPATH": str(tools.REPOSITORY), "GENCUDA_CACHE": "off"})
    assert (tmp_path / direct.name).read_bytes() == direct.read_bytes() != built(project).read_bytes()


def test_a_package_keeps_its_capitals_and_takes_included_files(project):
    project.write(SMALL | {"src/My_Op/__init__.py": "", "src/My_Op/.data/table": "", "PKG-INFO": "Name: x\nVersion: 9"})
    project.write({"pyproject.toml": PYPROJECT + "[tool.gencuda]\n    include = ['src/My_Op/.data']"})
    with zipfile.ZipFile(built(project)) as wheel:
        assert {"My_Op/__init__.py", "My_Op/.data/table", "my_op-1.2.dist-info/WHEEL"} <= set(wheel.namelist())


def test_a_wheel_is_for_every_major_gpu_and_says_so(project):
    project.write(SMALL | {"k.cu": "__global__ void k() {}"})
    project.manifest("version: 1\ntype: python_extension\nmodule: k\nsources: k.cu\nabi3: '3.10'\ncudart: shared")
    done = hook(project, "build_wheel")
    assert "holds SASS 80, 86, 89, 90, 100, 120; PTX 100, 120" in done.out
    assert "list nvidia-cuda-runtime under `dependencies`" in done.err
    (wheel,) = (project / "dist").glob("my_op-1-cp310-abi3-*.whl")
    assert run_paths(wheel, project / "unpacked") == {"k.abi3.so": "$ORIGIN/nvidia/cu13/lib"}
    assert "wheel, shared cudart" in project.call("inspect", wheel, "--require", "80,120").out
    assert project.call("inspect", wheel, "--require", "75").status == 1


def test_the_compilers_wheels_are_asked_for_only_without_a_toolkit(project, monkeypatch):
    from gencuda import backend
    from gencuda.backend import compiler
    from gencuda.toolchain.nvcc import find

    tools.toolkit()
    assert not [name for name in backend.get_requires_for_build_wheel() if "cuda" in name]
    monkeypatch.setattr(compiler, "installed_version", lambda name: "")
    monkeypatch.setattr(find, "_off_the_path", list)
    for name in ("PATH", "CUDACXX", "CUDA_HOME", "CUDA_PATH"):
        monkeypatch.setenv(name, "/nonexistent" if name == "PATH" else "")
    assert backend.get_requires_for_build_editable()[-1] == "cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]==13.0.*"
    monkeypatch.setattr(compiler, "installed_version", lambda name: "13.0.2")
    assert backend.get_requires_for_build_wheel()[-1].endswith("]==13.0.2")
    assert not [name for name in backend.get_requires_for_build_wheel({"cuda": "off"}) if "cuda" in name]


@pytest.mark.parametrize(
    ("files", "settings", "said"),
    [
        ({}, {"archs": "80"}, "unknown config-setting 'archs'\nhint: did you mean 'arches'?"),
        ({}, {"jobs": "many"}, "config-setting 'jobs' takes a positive number"),
        ({}, {"D": "m=1"}, "unknown option 'm'"),
        ({"pyproject.toml": PYPROJECT + "dependencies = 1"}, {}, "project.dependencies"),
        ({"pyproject.toml": PYPROJECT + "licence = 'MIT'"}, {}, "licence"),
        ({"pyproject.toml": PYPROJECT + "["}, {}, "pyproject.toml: "),
        ({"pyproject.toml": PYPROJECT + "[tool.gencuda]\npackage = []"}, {}, "did you mean 'packages'?"),
        ({"pyproject.toml": PYPROJECT + "[tool.gencuda]\npackages = ['x']"}, {}, "tool.gencuda.packages names 'x'"),
        ({"pyproject.toml": PYPROJECT + "scripts = {a = 'no colon'}"}, {}, "project.scripts.a is 'no colon'"),
        ({"pyproject.toml": PYPROJECT + "license = 'free to all'"}, {}, "project.license is"),
        ({"pyproject.toml": PYPROJECT + "[tool.gencuda]\nexclude = ['']"}, {}, "tool.gencuda.exclude takes"),
        ({"pyproject.toml": FROM_FILES, "needs.txt": "--index-url x"}, {}, "needs.txt has pip's option --index-url"),
        ({"pyproject.toml": FROM_FILES, "needs.txt": "-r needs.txt"}, {}, "needs.txt includes itself"),
        ({"pyproject.toml": FROM_FILES}, {}, "needs.txt: No such file"),
        ({"gencuda.yaml": "sources: a.c"}, {}, "lists 'version', but the manifest has none"),
        ({"gencuda.yaml": "version: one\nsources: a.c"}, {}, "version, 'one', is not"),
        ({"gencuda.yaml": "version: 1\nsources: a.c"}, {}, "nothing that a wheel could hold"),
    ],
)
def test_refusals(project, files, settings, said):
    assert said in hook(project.write(SMALL | files), "build_wheel", settings, status=2).err


def test_requirements_from_files_and_licences_reach_the_wheel_and_the_sdist(project):
    needs = {"needs.txt": b"\xef\xbb\xbf# Ours.\r\nnumpy >= 2  # For arrays.\r\n-r more/a.txt", "more/a.txt": "einops"}
    project.write(SMALL | needs | {"pyproject.toml": FROM_FILES, "more/b.txt": "pytest", ".gitignore": "*.txt"})
    project.write({"LICENSE.md": "Keep this.", "NOTICE.txt": "This is ignored."})
    with zipfile.ZipFile(built(project)) as wheel:
        lines = wheel.read("my_op-1.2.dist-info/METADATA").decode().splitlines()
        assert [name for name in wheel.namelist() if "licenses/" in name] == ["my_op-1.2.dist-info/licenses/LICENSE.md"]
    needed = [line.partition(": ")[2] for line in lines if line.startswith("Requires-Dist")]
    assert needed == ["numpy>=2", "einops", 'pytest; extra == "test"']
    with tarfile.open(built(project, "build_sdist")) as archive:
        assert {"my_op-1.2/more/a.txt", "my_op-1.2/more/b.txt", "my_op-1.2/needs.txt"} <= set(archive.getnames())


def test_with_its_extension_switched_off_a_wheel_is_pure_python(project):
    project.write(SMALL | {"gencuda.yaml": SMALL["gencuda.yaml"] + "\nenabled: $(n)", "my_op/__init__.py": ""})
    assert built(project, settings={"D": "n=0"}).name == "my_op-1.2-py3-none-any.whl"


@pytest.mark.thorough
def test_the_platform_tag_is_that_of_the_binaries(project):
    project.write(SMALL | {"m.c": MAIN}).manifest("version: 1\nsources: m.c\ninstall: true")
    cross = {"host-compiler": tools.need("aarch64-linux-gnu-g++"), "cuda": "off"}
    assert built(project, settings=cross).name == "my_op-1-py3-none-linux_aarch64.whl"
    assert built(project, env={"_PYTHON_HOST_PLATFORM": "linux-s390x"}).name.endswith(f"_{os.uname().machine}.whl")


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["build_wheel", "build_editable"])
def test_two_packages_each_get_their_own_private_library(tmp_path, kind):
    environment = Environment(tmp_path / "venv")
    for number, name in enumerate(("one", "two")):
        files = {
            "a.c": extension("_C", "which()", "int which(void);"),
            "k.c": f"int which(void) {{ return {number}; }}",
        }
        project = Workspace(tmp_path / name).write(files | {"pyproject.toml": PYPROJECT.replace("My.Op", name)})
        project.manifest(f"""
            version: 1
            targets:
              k: {{type: shared_library, sources: k.c}}
              binding: {{type: python_extension, module: {name}._C, sources: a.c, deps: k}}
            """)
        zipfile.ZipFile(built(project, kind)).extractall(environment.site)
    assert environment.run("import one._C, two._C; print(one._C.value(), two._C.value())") == "0 1"


def test_no_command_names_this_python_so_that_another_can_use_the_cache(project):
    built(project.write(SMALL))
    (database,) = project.root.glob("build/wheel-*/compile_commands.json")
    words = [word for entry in json.loads(database.read_text()) for word in entry["arguments"]]
    assert ".gencuda/python-include" in words and not [word for word in words if sys.base_prefix in word]
