"""A folder that a release configured and built keeps working after gencuda is upgraded in place.

Each test installs a release into a new virtual environment, builds with it, and replaces the package's files with the
working tree's. It drives gencuda only from outside, so it holds however the package is laid out.
"""

import compileall
import importlib.util
import json
import os
import py_compile
import re
import shlex
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest

from tests import tools
from tests.workspace import NOTHING_TO_DO

pytestmark = pytest.mark.thorough

RELEASES = ["8935667", "75eaacc"]
"""Commits of this repository. Add each release here."""

HOST_PROJECT = {
    "gencuda.yaml": """
        name: demo
        version: 1.0.0
        subprojects: [libs/*]
        options: {size: 1}
        targets:
          table:
            type: generated
            command: [$(python), $(dir)/make_table.py, $(out)]
            outputs: [table.h]
          app:
            sources: [app.c]
            deps: [table, //libs/answer]
            defines:
              SIZE: $(size)
              PROFILE: '"$(profile)"'
              GREETING: '"$(env.GREETING:-none)"'
            install: true
          check:
            sources: [check.c]
            deps: [//libs/answer]
            test: true
        """,
    "make_table.py": """
        import pathlib, sys
        pathlib.Path(sys.argv[1]).write_text("#define TABLE 5\\n")
        """,
    "app.c": """
        #include <stdio.h>
        #include <answer.h>
        #include <table.h>
        #if __has_include(<on_cpath.h>)
        #define CPATH "yes"
        #else
        #define CPATH "no"
        #endif
        int main(void) {
          printf("size=%d profile=%s greeting=%s cpath=%s table=%d", SIZE, PROFILE, GREETING, CPATH, TABLE);
          return answer();
        }
        """,
    "check.c": "#include <answer.h>\nint main(void) { return answer() != 42; }\n",
    "outside/on_cpath.h": "",
    "libs/answer/gencuda.yaml": """
        type: shared_library
        sources: [src/*.c]
        public: {include_roots: [include]}
        install: true
        """,
    "libs/answer/include/answer.h": "int answer(void);\n",
    "libs/answer/src/answer.c": "int answer(void) { return 42; }\n",
}
FLAGS = ("-D", "size=3", "--profile", "debug")
AS_RECORDED = "size=3 profile=debug greeting=ahoy cpath=yes table=5"

CUDA_SOURCE = """
    __global__ void kernel(int* p) {{ *p = {0}; }}
    int main() {{ return {0}; }}
    """

LIST_THE_API = """
import inspect, json, gencuda

def parameters(function):
    return [[p.name, p.kind.name, repr(p.default)] for p in inspect.signature(function).parameters.values()]

api = {}
for name in gencuda.__all__:
    item = getattr(gencuda, name)
    # Only `configure` makes a Build, so what its constructor takes is private.
    api[name] = [] if name == "Build" else parameters(item)
    if inspect.isclass(item):
        for method, function in inspect.getmembers(item, inspect.isfunction):
            if not method.startswith("_"):
                api[f"{name}.{method}"] = parameters(function)
        api |= {f"{name} is a {base.__name__}": [] for base in item.__mro__ if base.__name__ in gencuda.__all__}
print(json.dumps(api))
"""


def make_package(checkout, folder):
    """Lays a checkout out as its wheel is, with bytecode that stays valid when it is copied."""
    package = folder / "gencuda"
    shutil.copytree(checkout / "gencuda", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(checkout / "templates", package / "templates")
    shutil.copy(checkout / "pyproject.toml", folder)
    assert compileall.compile_dir(package, quiet=1, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    return folder


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    command = [tools.need("git"), "archive", request.param, "gencuda", "templates", "pyproject.toml"]
    archive = subprocess.run(command, cwd=tools.REPOSITORY, capture_output=True)
    if archive.returncode:
        tools.missing(f"release {request.param} (a commit, which `git fetch --unshallow` may bring)")
    checkout = tmp_path_factory.mktemp("checkout")
    subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
    return make_package(checkout, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def working_tree(tmp_path_factory):
    return make_package(tools.REPOSITORY, tmp_path_factory.mktemp("working-tree"))


class Installation:
    """A virtual environment that holds gencuda, and borrows its dependencies from the tests' own."""

    def __init__(self, folder, project, newer):
        venv.create(folder, symlinks=True)
        (site_packages,) = folder.glob("lib/python*/site-packages")
        origins = (importlib.util.find_spec(name).origin for name in ("jinja2", "markupsafe", "yaml", "ninja"))
        (site_packages / "borrowed.pth").write_text("".join(f"{Path(origin).parent.parent}\n" for origin in origins))
        self.package = site_packages / "gencuda"
        self.interpreter = folder / "bin/python"
        self.program = folder / "bin/gencuda"
        self.project = project
        self.newer = newer

    def install(self, folder):
        """As pip does: the old files go, the new ones are dated now, and the `gencuda` script is written again."""
        shutil.rmtree(self.package, ignore_errors=True)
        shutil.copytree(folder / "gencuda", self.package, copy_function=shutil.copyfile)
        module, function = re.search(r'^gencuda = "(.*):(.*)"', (folder / "pyproject.toml").read_text(), re.M).groups()
        script = f"#!{self.interpreter}\nimport sys\nfrom {module} import {function}\nsys.exit({function}())\n"
        self.program.write_text(script)
        self.program.chmod(0o755)

    def upgrade(self):
        time.sleep(0.012)  # File times tick every few milliseconds, and Ninja must see this as later.
        self.install(self.newer)

    def __call__(self, *arguments, **options):
        return self.project.run(self.program, *arguments, **options)

    def python(self, code, **options):
        return self.project.run(self.interpreter, "-c", code, **options).out


@pytest.fixture
def gencuda(release, working_tree, project, tmp_path, monkeypatch):
    """The release, installed. Call it to run a command in the project."""
    # No other gencuda may stand in for the one under test.
    decoy = Path(project.script("../decoy/gencuda", "echo 'the gencuda on PATH was run' >&2; exit 99\n"))
    folders = [str(decoy.parent), os.environ["PATH"], os.path.dirname(sys.executable)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    for name in ("PYTHONPATH", "GREETING", "CPATH", "OUT_DIR"):
        monkeypatch.delenv(name, raising=False)
    installation = Installation(tmp_path / "venv", project, working_tree)
    installation.install(release)
    return installation


def variables(project):
    """Set only while the release configures, so that a later build can have them only from the record."""
    return {"GREETING": "ahoy", "CPATH": str(project / "outside")}


def build_then_upgrade(gencuda, project, build_dir=None):
    project.write(HOST_PROJECT)
    gencuda("configure", *FLAGS, *(["-B", build_dir] if build_dir else []), env=variables(project))
    project.ninja(folder=build_dir or ".")
    gencuda.upgrade()


def edit_answer(project, value):
    project.write({"libs/answer/src/answer.c": f"int answer(void) {{ return {value}; }}\n"})


def assert_up_to_date(project, folder="."):
    assert project.ninja(folder=folder).out == NOTHING_TO_DO


def test_the_installed_package_is_the_one_that_runs(gencuda):
    where = "import gencuda; print(gencuda.__file__, end='')"
    assert gencuda.python(where) == str(gencuda.package / "__init__.py")
    (gencuda.package / "dropped.py").touch()
    gencuda.upgrade()
    assert gencuda.python(where) == str(gencuda.package / "__init__.py")
    assert not (gencuda.package / "dropped.py").exists()


@pytest.mark.parametrize("build_dir", [None, "out"])
def test_bare_ninja(gencuda, project, build_dir):
    work, app = build_dir or ".", project / (build_dir or "build") / "bin/app"
    build_then_upgrade(gencuda, project, build_dir)
    assert "CONFIGURE" in project.ninja(folder=work).out
    assert_up_to_date(project, work)
    assert project.run(app, status=42).out == AS_RECORDED

    project.write(
        {
            "libs/answer/src/answer.c": "int added(void);\nint answer(void) { return added(); }\n",
            "libs/answer/src/added.c": "int added(void) { return 43; }\n",
            "make_table.py": HOST_PROJECT["make_table.py"].replace("TABLE 5", "TABLE 6"),
        }
    )
    project.make(folder=work)
    assert project.run(app, status=43).out == AS_RECORDED.replace("table=5", "table=6")


@pytest.mark.parametrize(("pipeline", "build_dir"), [("nvcc", "out"), ("staged", None)])
def test_bare_ninja_and_inspect_on_cuda(gencuda, project, pipeline, build_dir):
    work, app = build_dir or ".", project / (build_dir or "build") / "bin/demo"
    where = ["-B", build_dir] if build_dir else []
    project.write({"gencuda.yaml": "sources: [main.cu]", "main.cu": CUDA_SOURCE.format(7)})
    gencuda("configure", *where, "--nvcc", tools.need("nvcc"), "--arches=80", "--ptx=none", "--pipeline", pipeline)
    project.ninja(folder=work)
    gencuda.upgrade()
    gencuda("inspect", app, "--require", "80")
    project.make(folder=work)
    project.run(app, status=7)

    project.write({"main.cu": CUDA_SOURCE.format(8)})
    project.make(folder=work)
    project.run(app, status=8)
    assert tools.images(app) == ({"80"}, set())
    gencuda("inspect", app, "--require", "90", status=1)
    assert json.loads(gencuda("describe", "--json", *where).out)["pipeline"] == pipeline


def test_build(gencuda, project):
    build_then_upgrade(gencuda, project, "out")
    edit_answer(project, 43)
    gencuda("build", "-B", "out")
    assert_up_to_date(project, "out")
    assert project.run("out/bin/app", status=43).out == AS_RECORDED


def test_run_with_a_new_flag_keeps_the_recorded_ones(gencuda, project):
    build_then_upgrade(gencuda, project)
    assert gencuda("run", "app", "-D", "size=4", status=42).out == AS_RECORDED.replace("size=3", "size=4")


def test_test(gencuda, project):
    build_then_upgrade(gencuda, project)
    assert "1 passed, 0 failed" in gencuda("test").out
    edit_answer(project, 43)
    assert "0 passed, 1 failed" in gencuda("test", status=1).out


def test_install(gencuda, project, tmp_path):
    prefix = tmp_path / "prefix"
    build_then_upgrade(gencuda, project)
    gencuda("install", "--prefix", prefix)
    shutil.rmtree(project / "build")
    assert project.run(prefix / "bin/app", status=42).out == AS_RECORDED
    for name in ("lib/libanswer.so", "include/answer.h", "lib/pkgconfig/answer.pc", "lib/cmake/demo"):
        assert (prefix / name).exists()


def test_describe(gencuda, project):
    build_then_upgrade(gencuda, project)
    described = json.loads(gencuda("describe", "--json").out)
    assert described["profile"] == "debug"
    assert {option["name"]: option["value"] for option in described["options"]} == {"size": "3"}
    assert "ahoy" in gencuda("describe", "app").out


def test_report(gencuda, project):
    build_then_upgrade(gencuda, project)
    assert "there is no build to report on" in gencuda("report", status=2).err
    gencuda("build")
    gencuda("report", "-o", "report.html")
    assert "answer.c" in (project / "report.html").read_text()


def test_configure_starts_afresh(gencuda, project):
    build_then_upgrade(gencuda, project)
    gencuda("configure", "-D", "size=4")
    project.make()
    assert project.run("build/bin/app", status=42).out == "size=4 profile=release greeting=none cpath=no table=5"


def test_export_cargo(gencuda, project):
    def link_directives():
        done = gencuda("export", "cargo", "answer", env={"OUT_DIR": str(project / "../cargo")})
        return [line for line in done.out.splitlines() if "rustc-link" in line]

    project.write(HOST_PROJECT)
    released = link_directives()
    gencuda.upgrade()
    edit_answer(project, 43)
    assert link_directives() == released
    (library,) = (project / "../cargo").rglob("libanswer.so")
    assert gencuda.python(f"import ctypes; print(ctypes.CDLL({str(library)!r}).answer())") == "43\n"


def test_doctor_and_init(gencuda, project):
    gencuda("init", "old")
    gencuda.upgrade()
    assert "toolkit" in gencuda("doctor", "--nvcc", tools.need("nvcc")).out
    assert "already has a manifest" in gencuda("init", "old", status=2).err
    project.write({"new/main.c": "int main(void) { return 9; }\n"})
    gencuda("init", "new")
    gencuda("run", folder="new", status=9)


def test_configure_and_make_from_python(gencuda, project):
    code = """if True:
        import gencuda
        result = gencuda.configure(build_dir="out", profile="debug", options={"size": 3}).make(["app"])
        assert result.ok, result.diagnostics
        print(*result.artifacts["app"], end="")
        """
    project.write(HOST_PROJECT)
    app = gencuda.python(code, env=variables(project))
    gencuda.upgrade()
    edit_answer(project, 43)
    assert gencuda.python(code, env=variables(project)) == app
    assert project.run(app, status=43).out == AS_RECORDED
    assert project.ninja("app", folder="out").out == NOTHING_TO_DO


def test_compile_bytes_with_a_kept_build(gencuda, project, monkeypatch):
    monkeypatch.setenv("CUDACXX", tools.need("nvcc"))
    code = "import gencuda; print(gencuda.compile_bytes(['k.cu'], type='ptx', arches=80, build_dir='kept').decode())"
    project.write({"k.cu": 'extern "C" __global__ void before() {}\n'})
    assert ".entry before" in gencuda.python(code)
    kept = os.listdir(project / "kept")
    gencuda.upgrade()
    project.write({"k.cu": 'extern "C" __global__ void after() {}\n'})
    assert ".entry after" in gencuda.python(code)
    assert set(os.listdir(project / "kept")) >= set(kept)


def test_what_a_released_build_ninja_calls_is_still_there(gencuda, project):
    project.write(HOST_PROJECT)
    gencuda("configure")
    regenerate = project.ninja("-t", "commands", "build.ninja").out
    named = [word for word in shlex.split(project.ninja("-t", "commands").out) if word.startswith(str(gencuda.package))]
    gencuda.upgrade()
    assert [path for path in (*named, gencuda.package / "steps/run.py") if not os.path.exists(path)] == []
    assert "regenerate" in regenerate
    project.run("sh", "-ec", regenerate)
    gencuda("regenerate")
    project.make()
    project.run("build/bin/app", status=42)


def test_the_python_api_keeps_its_names_and_parameters(gencuda):
    def positional(parameters):
        return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]

    released = json.loads(gencuda.python(LIST_THE_API))
    gencuda.upgrade()
    current = json.loads(gencuda.python(LIST_THE_API))
    assert {"configure", "Build.make", "ToolError is a Error"} <= set(released) <= set(current)
    for name, old in released.items():
        new = current[name]
        assert [parameter for parameter in old if parameter not in new] == [], name
        assert positional(new)[: len(positional(old))] == positional(old), name
        added = [parameter for parameter in new if parameter not in old and not parameter[1].startswith("VAR")]
        assert [parameter for parameter in added if "_empty" in parameter[2]] == [], f"{name} requires more"


def commands_and_flags(gencuda):
    def flags(text):
        return re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", text.partition("\n\n")[0])

    overview = gencuda("--help").out
    found = {("", flag) for flag in flags(overview)}
    for command in re.findall(r"^    ([a-z][\w-]*)", overview, re.MULTILINE):
        found |= {(command, flag) for flag in flags(gencuda(command, "--help").out)}
    return found


def test_every_command_and_flag_is_kept(gencuda):
    released = commands_and_flags(gencuda)
    gencuda.upgrade()
    assert {("", "--version"), ("configure", "-B"), ("jit-link", "--max-registers"), ("schema", "-h")} <= released
    assert released - commands_and_flags(gencuda) == set()


def schema_keys(schema, node, path=(), followed=()):
    """Yields each key as its path from the top, down to a depth, since `when` blocks nest without end."""
    if not isinstance(node, dict) or len(path) == 5 or node.get("$ref") in followed:
        return
    alternatives = [item for word in ("allOf", "anyOf", "oneOf") for item in node.get(word, ())]
    if "$ref" in node:
        alternatives.append(schema["definitions"][node["$ref"].rpartition("/")[2]])
        followed = (*followed, node["$ref"])  # A list may hold lists of its own kind.
    for alternative in (*alternatives, node.get("items")):
        yield from schema_keys(schema, alternative, path, followed)
    for key, value in node.get("properties", {}).items():
        yield (*path, key)
        yield from schema_keys(schema, value, (*path, key))
    yield from schema_keys(schema, node.get("additionalProperties"), (*path, "*"))


def test_every_key_of_the_schema_is_kept(gencuda):
    released = json.loads(gencuda("schema").out)
    gencuda.upgrade()
    current = json.loads(gencuda("schema").out)
    keys = set(schema_keys(released, released))
    assert {("arches",), ("targets", "*", "sources", "flags", "cuda"), ("targets", "*", "test", "gpu")} <= keys
    assert keys - set(schema_keys(current, current)) == set()
