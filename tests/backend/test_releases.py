"""Versions, and wheels for one torch among many."""

import sys
import tarfile
import zipfile

import pytest

from tests import tools
from tests.backend.environments import PYPROJECT, Environment, built, extension, hook
from tests.fetch.sources import Repository
from tests.workspace import Workspace

EXTENSION = "type: python_extension\nsources: a.c\n"


def fake_torch(site, version, cuda=None):
    """It has no libraries to link, and so serves for all but running."""
    files = {"__init__.py": "", "share/cmake/Torch/TorchConfig.cmake": "", "lib/libc10.so": "/* __cxx11 */"}
    files["version.py"] = f"__version__ = {version!r}\ncuda = {cuda!r}"
    Workspace(site / "torch").write(files)
    return {"PYTHONPATH": f"{site}:{tools.REPOSITORY}"}


@pytest.mark.parametrize(
    ("tag", "later", "version"),
    [
        ("v1.5.0", 0, "1.5.0"),
        ("1.5", 2, "1.6.dev2"),
        ("v2.0rc1", 1, "2.0rc2.dev1"),
        ("v2.0.dev0", 2, "2.0.dev2"),
        ("v1.2+cu12", 1, "1.3.dev1"),
    ],
)
def test_a_version_from_tags(project, tag, later, version):
    (checkout := Repository(project.root)).commit({"gencuda.yaml": "version: $(git.version)\nsources: a.c", "a.c": ""})
    checkout.git("tag", tag)
    for number in range(later):
        checkout.commit({"notes": str(number)})
    checkout.git("tag", "nightly")
    assert project.resolve().version == version


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", b"import missing\r\n__version__ = '1.2.3'  # Bump me.\r\n"),
        ("a.py", b'\xef\xbb\xbf__version__: str = "1.2.3"'),
        ("a.py", b"__version__ = version = '1.2.3'\n__version_tuple__ = (1, 2, 3)"),
        ("VERSION", b"1.2.3\n"),
    ],
)
def test_a_version_from_a_file_follows_the_file(project, name, text):
    project.manifest(f"version: $(version.from.{name})\nsources: a.c\ndefines: V=$(version.minor)", "a.c")
    assert project.write({name: text}).resolve().version == "1.2.3"
    for computed in ("__version__ = '1.' + minor", "__version__ = '1.0'\n__version__ += '.dev1'"):
        assert f"{name} must " in project.write({name: computed}).refusal()


def test_an_older_form_of_licence_and_a_package_of_another_name_are_shipped(project):
    files = {"pyproject.toml": PYPROJECT.replace("[project]", "[project]\n    license = {text = 'MIT'}")}
    project.write(files | {"LICENSE": "text", "src/other/__init__.py": ""}).manifest(
        f"version: 1\n{EXTENSION}module: a", "a.c"
    )
    names = zipfile.ZipFile(built(project)).namelist()
    assert {"my_op-1.dist-info/licenses/LICENSE", "other/__init__.py"} <= set(names)


def test_conditions_on_python_and_torch(project, tmp_path, monkeypatch):
    fake_torch(tmp_path / "site-packages", "2.11.0+cpu")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    project.write({"a.c": ""}).manifest("""
        sources: a.c
        when:
          - {if: {torch: ">=2.9", python: ">=3.10"}, defines: NEW=$(python.version)}
          - {if: {torch: "<2.9"}, defines: OLD}
          - {if: {python: "3.9"}, defines: OLD}
        """)
    defines = [flag for flag in project.flags("a.c") if flag.startswith("-D")]
    assert defines == ["-DNEW={}.{}".format(*sys.version_info)]


def test_the_label_is_each_wheels_own_and_not_the_sdists(project, tmp_path):
    version = "version: $(git.version)+cu$(cuda.version)torch$(torch.version)$(env.MORE:-)\n"
    files = {"pyproject.toml": PYPROJECT, "gencuda.yaml": f"{version}{EXTENSION}module: a", "a.c": ""}
    (checkout := Repository(project.root)).commit(files)
    checkout.git("tag", "v1.5.0")
    with tarfile.open(built(project, "build_sdist")) as archive:
        archive.extractall(tmp_path, filter="data")
    environment = fake_torch(tmp_path / "site-packages", "2.11.0+cpu") | {"MORE": "x"}
    for folder in (project, Workspace(tmp_path / "my_op-1.5.0")):
        assert built(folder, env=environment).name.startswith(f"my_op-1.5.0+cu{tools.toolkit().major}torch2.11x-")


@pytest.mark.parametrize("module", ["my_op._C", pytest.param("_C", marks=pytest.mark.thorough)])
def test_a_wheel_requires_its_torch_and_says_so_under_another(project, tmp_path, module):
    start = b'\xef\xbb\xbf# A comment.\r\n"""The text."""\r\nfrom __future__ import (\r\n  annotations)\r\nn = 1'
    project.write({"pyproject.toml": PYPROJECT, "a.c": extension("_C", 7), "my_op/__init__.py": start})
    project.manifest(f"version: 1\n{EXTENSION}module: {module}\npackages: torch")
    variables, environment = fake_torch(tmp_path / "site-packages", "2.11.0+cpu"), Environment(tmp_path / "venv")
    with zipfile.ZipFile(built(project, env=variables)) as wheel:
        wheel.extractall(environment.site)
        metadata = wheel.read("my_op-1.dist-info/METADATA")
    hook(project, "prepare_metadata_for_build_wheel", env=variables)
    assert b"Requires-Dist: torch==2.11.*\n" in metadata == (project / "dist/my_op-1.dist-info/METADATA").read_bytes()

    code = f"import my_op, {module} as found; print(my_op.__doc__, found.value())"
    assert (
        "built for torch 2.11, but this environment has no torch"
        in project.run(environment.python, "-Ic", code, status=1).err
    )
    fake_torch(environment.site, "2.12.0")
    assert "this environment has torch 2.12." in project.run(environment.python, "-Ic", code, status=1).err
    fake_torch(environment.site, "2.11.1+cu130", "13.0")
    assert environment.run(code) == "The text. 7"


def test_the_stable_abi_needs_only_a_torch_that_is_new_enough(project, tmp_path):
    project.write({"pyproject.toml": PYPROJECT + "dependencies = ['torch<2.11']", "a.c": ""})
    project.manifest(f"version: 1\n{EXTENSION}module: a\npackages: torch")
    variables = fake_torch(tmp_path / "site-packages", "2.11.0")
    assert "requires torch<2.11, but is being built" in hook(project, "build_wheel", env=variables, status=2).err
    project.manifest(f"version: 1\n{EXTENSION}module: a\npackages: {{name: torch, stable: '2.10'}}")
    with zipfile.ZipFile(built(project, env=variables)) as wheel:
        assert b"Requires-Dist: torch>=2.10\n" in wheel.read("my_op-1.dist-info/METADATA")
        assert not [name for name in wheel.namelist() if name.endswith(".py")]
