"""After any change, a bare `ninja` gives what a clean build gives, and a second one does nothing."""

import os
import re
import shutil

import pytest

from tests import tools
from tests.robustness.model import Model


@pytest.fixture(autouse=True)
def wrapped_compiler(project, plain_environment, monkeypatch):
    wrapper = project.script("../cc", 'read -r flags <"$0.flags"; exec gcc $flags "$@"')
    monkeypatch.setenv("CC", os.path.normpath(wrapper))  # The walk moves the project.


def products(build):
    """Every program and library, and the objects that went into them."""
    files = [path for pattern in ("bin/*", "lib/*") for path in build.rglob(pattern)]
    return {str(path.relative_to(build)): path.read_bytes() for path in files}


def clean_build(project, model):
    """In the very same place, since debug information and anonymous names depend on it."""
    kept = [project / name for name in ("build", "build.ninja", "compile_commands.json", ".clangd")]
    aside = project / "../aside"
    aside.mkdir()
    for path in kept:
        path.rename(aside / path.name)
    if (aside / "build/mine").exists():
        shutil.copytree(aside / "build/mine", project / "build/mine")
    model.configure()
    project.ninja(env={"GENCUDA_CACHE": "off"})
    result = products(project / "build"), project.database()
    shutil.rmtree(project / "build")
    for path in kept:
        (aside / path.name).replace(path)
    aside.rmdir()
    project.ninja()
    return result


def marks(built):
    return {mark.decode() for data in built.values() for mark in re.findall(rb"mark:([0-9 ]+)\0", data)}


def walk(project, seed, steps, extension, pipeline=None, clean_every=1, precompiles=False):
    """The marks are checked after every step. A clean build checks every byte, but takes most of the time."""
    project.ninja_program = tools.oldest_ninja() if seed % 2 else tools.packaged_ninja()
    model = Model(project, seed, extension, pipeline)
    if precompiles:
        model.root["when"] = [{"if": {"language": "cuda"}, "precompiled_header": "<a.h>"}]
        model.save()
    model.configure()
    project.make()
    history = []
    for number in range(1, steps + 1):
        history.append(model.step())
        is_thorough = number % clean_every == 0
        foretold = project.call("explain").out.partition("In the last build")[0] if is_thorough else ""
        made = project.make()
        built, database = products(project / "build"), project.database()
        assert marks(built) == model.expected_marks(), history
        if is_thorough:
            outputs = [name for name in made if name.endswith((".o", ".a", ".so", "app"))]
            assert [name for name in outputs if f"/{name}: " not in foretold] == [], history
            assert project.call("explain").out.startswith("Everything is up to date.\n"), history
            clean, clean_database = clean_build(project, model)
            assert "bin/app" in clean
            assert {name for name in {*built, *clean} if built.get(name) != clean.get(name)} == set(), history
            assert database == clean_database, history


@pytest.mark.thorough
@pytest.mark.parametrize("seed", [0, 1])
def test_a_short_walk_with_gcc(project, seed):
    walk(project, seed, 25, ".c", clean_every=5)


@pytest.mark.thorough
def test_a_short_walk_with_nvcc(project):
    walk(project, 2, 5, ".cu")


@pytest.mark.parametrize(
    ("seed", "steps"),
    [
        *(pytest.param(seed, 5, marks=pytest.mark.thorough) for seed in (3, 4)),
        *(pytest.param(seed, 25, marks=pytest.mark.slow) for seed in range(300, 306)),
    ],
)
def test_walks_with_clang(project, seed, steps, monkeypatch):
    monkeypatch.setenv("CUDACXX", tools.need("clang++-22"))
    walk(project, seed, steps, ".cu", clean_every=min(steps, 5), precompiles=bool(seed % 3 == 0))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1098))
def test_long_walks_with_gcc(project, seed):
    """With those below, 10,000 steps."""
    walk(project, seed, 100, ".c", clean_every=10)


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["nvcc", "staged"])
@pytest.mark.parametrize("seed", range(200, 204))
def test_long_walks_with_nvcc(project, seed, pipeline):
    walk(project, seed, 25, ".cu", pipeline)
