"""CPPFLAGS, CFLAGS, CXXFLAGS, CUDAFLAGS and LDFLAGS; and `--sanitize none`."""

import json

import pytest

from gencuda.toolchain.machine import FLAG_VARIABLES
from tests.workspace import MAIN


@pytest.fixture
def environment(monkeypatch):
    def only(**values):
        for name in FLAG_VARIABLES:
            monkeypatch.setenv(name, values.get(name, ""))

    only()
    return only


def lines(project, **flags):
    """Each command's flags, by its source, or else by its output."""
    edges = project.edges(**flags)
    return {
        edge.inputs[0] if edge.rule.kind.value.startswith("compile") else name: " ".join(edge.flags)
        for name, edge in edges.items()
    }


def test_each_variable_goes_to_its_tools_and_is_shown(project, environment):
    environment(**{name: f"-DFROM_{name}" for name in FLAG_VARIABLES})
    project.manifest("sources: [a.cu, a.cpp, a.c, a.S]\narches: 80", "a.cu", "a.cpp", "a.c", "a.S")
    found = {key: [name for name in FLAG_VARIABLES if f"_{name}" in line] for key, line in lines(project).items()}
    assert found == {
        "a.cu": ["CPPFLAGS", "CXXFLAGS", "CUDAFLAGS"],
        "a.cpp": ["CPPFLAGS", "CXXFLAGS"],
        "a.c": ["CPPFLAGS", "CFLAGS"],
        "a.S": ["CPPFLAGS"],
        "bin/demo": ["LDFLAGS"],
    }
    project.configure()
    shown = [line.split()[1:] for line in project.call("describe", "demo").out.splitlines()]
    assert all([f"-DFROM_{name}", name] in shown for name in FLAG_VARIABLES)
    assert json.loads(project.call("describe", "--json").out)["flag_variables"] == list(FLAG_VARIABLES)


def test_the_manifest_wins(project, environment):
    environment(
        CPPFLAGS="-DN=1 -D GONE -Wp,-DN=3 -DFLAG=1 -DKEPT -Ienv",
        CXXFLAGS="-std=c++14 -O2",
        CUDAFLAGS="-std c++17 -DN=4 -O1 -Xcompiler=-Os,-g1 -Xptxas -O1",
        LDFLAGS="-Lenv -Wl,-z,now -Wl,-rpath,/env",
    )
    text = """
        sources: [a.cu, a.cpp]
        arches: 80-real
        std: 20
        defines: N=2
        undefines: GONE
        flags: {host: -Og -DFLAG=2 -Ihost, cuda: -Icuda, ptxas: -O2, link: '-Lmine -Wl,-z,lazy'}
    """
    found = lines(project.manifest(text, "a.cu", "a.cpp"))
    assert found["a.cpp"].startswith("-std=c++20 -isystem ")
    assert found["a.cpp"].endswith(" -DN=2 -UGONE -O3 -DKEPT -O2 -fPIC -Og -DFLAG=2 -Ihost -Ienv")
    assert found["a.cu"].replace("-Xcompiler ", "") == (
        "-std=c++20 -gencode arch=compute_80,code=sm_80 -Ihost -DN=2 -DKEPT -DFLAG=2 -UGONE "
        "-O3 -O2 -O1 -Os -g1 -fPIC -Og -Xptxas -O1 -Xptxas -O2 -Icuda -Ienv"
    )
    assert found["bin/demo"].endswith("-Wl,-z,now -Lmine -Wl,-z,lazy")
    assert project.edges()["bin/demo"].argv()[-2:] == ["-Lenv", "-Wl,-rpath,/env"]


def test_they_replace_defaults_but_not_what_a_build_needs(project, environment):
    environment(CXXFLAGS="-std=c++20 -O2 -g -fPIE --coverage", LDFLAGS="-pie")
    project.manifest("type: shared_library\nsources: a.cpp", "a.cpp")
    release, debug = lines(project), lines(project, profile="debug")
    assert release["a.cpp"] == "-std=c++17 -O3 -std=c++20 -O2 -g -fPIE --coverage -fPIC"
    assert debug["a.cpp"].endswith("-O2 -g -fPIE --coverage -O0 -g -fPIC")
    assert {"--coverage", "-pie", "-s", "-O2"} & set(release["lib/libdemo.so"].split()) == {"--coverage"}


def test_a_packages_library_is_linked_loaded_and_exported_rather_than_the_environments(
    project, environment, monkeypatch
):
    for folder, status in (("mine", 0), ("other", 1)):
        project.write({f"../{folder}/dep.c": f"int {folder}_only; int dep(void) {{ return {status}; }}"})
        project.run("gcc", "-shared", "-fPIC", "dep.c", "-o", "libdep.so", folder=f"../{folder}")
    mine, other = (project.root.parent / name for name in ("mine", "other"))
    project.write({"pc/dep.pc": f'Name: d\nDescription: d\nVersion: 1\nLibs: -L"{mine}" -ldep\n'})
    project.write({"m.c": "extern int mine_only, dep(void); int main() { return dep() + mine_only; }", "k.c": ""})
    monkeypatch.setenv("PKG_CONFIG_PATH", str(project / "pc"))
    environment(LDFLAGS=f"-L '{other}' '-Wl,-O1,-rpath,{other}'")
    project.manifest("packages: dep\ntargets: {m: {sources: m.c}, k: {type: static_library, sources: k.c}}").build()
    project.run("build/bin/m")
    assert str(other) not in str(project.resolve(export="k").export)


def test_its_libraries_come_last_and_keep_how_they_are_linked(project, environment):
    environment(LDFLAGS="-Wl,--whole-archive -l x -Wl,--no-whole-archive -Xlinker -rpath -Xlinker /env /env/liby.a")
    command = " ".join(project.manifest("sources: a.c\nlibs: m", "a.c").edges()["bin/demo"].argv())
    assert command.endswith("a.c.o -lm -Wl,--whole-archive -lx -Wl,--no-whole-archive -Wl,-rpath,/env /env/liby.a")
    assert command.count("-lx") == 1


def test_a_run_path_that_stays_in_an_installed_file_is_noted(project, environment):
    environment(LDFLAGS=f"-Wl,-rpath,/opt/env '-Wl,-rpath,{project.root}'")
    link = project.manifest("sources: a.c\ninstall: true\nlibs: m", "a.c").edges()["obj/demo/__install/demo"]
    assert [word for word in link.argv() if "rpath" in word] == link.argv()[-1:] == ["-Wl,-rpath,/opt/env"]
    assert [notice.message for notice in project.notices] == ["the installed 'demo' refers to /opt/env"]


def test_cudaflags_folders_follow_the_manifests_too(project, environment):
    environment(CUDAFLAGS="-Ienv,more -isystem a")
    project.manifest("sources: a.cu\ninclude_roots: a\nsystem_include_roots: b", "a.cu", "a/h", "b/h")
    line = lines(project)["a.cu"]
    assert " -Ia -isystem b " in line
    assert line.endswith("-fPIC -isystem env -isystem more")


@pytest.mark.parametrize(("theirs", "ours"), [("hidden", "default"), ("default", "hidden")])
def test_the_visibility_key_wins(project, environment, theirs, ours):
    environment(CXXFLAGS=f"-fvisibility={theirs}")
    found = lines(project.manifest(f"sources: [a.cu, a.cpp]\nvisibility: {ours}", "a.cu", "a.cpp"))
    assert [found[name].rpartition("-fvisibility=")[2] for name in ("a.cu", "a.cpp")] == [ours, ours]


def test_debug_keeps_its_asserts(project, environment):
    environment(CPPFLAGS="-DNDEBUG", CFLAGS="-Wp,-DNDEBUG", CXXFLAGS="-D NDEBUG=1", CUDAFLAGS="-DNDEBUG")
    project.manifest("sources: [a.cu, a.cpp, a.c]", "a.cu", "a.cpp", "a.c")
    assert {key for key, line in lines(project).items() if "NDEBUG" in line} == {"a.cu", "a.cpp", "a.c"}
    assert "NDEBUG" not in str(lines(project, profile="debug"))


def test_an_older_standard_does_not_replace_the_default(project, environment):
    environment(CFLAGS="-ansi", CXXFLAGS="-std=gnu++14", CUDAFLAGS="-std c++11")
    found = lines(project.manifest("sources: [a.cu, a.cpp, a.c]", "a.cu", "a.cpp", "a.c"))
    assert [word for line in found.values() for word in line.split() if "-std" in word] == ["-std=c++17"] * 2
    assert "-ansi" in found["a.c"]


@pytest.mark.parametrize("flags", ["-Wl,-z,defs,-z,now", "-z defs -z now", "-Xlinker --no-undefined -Wl,-z,now"])
def test_a_module_may_still_have_undefined_symbols(project, environment, flags):
    environment(LDFLAGS=flags)
    (link,) = (
        line for line in lines(project.manifest("type: module\nsources: a.c", "a.c")).values() if "-shared" in line
    )
    assert link.endswith("--build-id=sha1 -Wl,-z,now")


def test_cudart_among_flags_gets_a_warning(project, environment):
    environment(CUDAFLAGS="--cudart=shared")
    project.manifest("sources: a.cu\nflags: {cuda: -cudart shared}", "a.cu").resolve()
    assert [notice.hint for notice in project.notices if "cudart" in notice.message] == ["use cudart instead"] * 2


def test_a_toolchain_with_its_own_compilers_ignores_them(project, environment):
    environment(CPPFLAGS="-march=native", LDFLAGS="-march=native")
    text = """
        toolchains: {own: {c: gcc}, settings_only: {defines: X}}
        targets: {a: {sources: a.c, toolchain: own}, b: {sources: b.c, toolchain: settings_only}}
    """
    found = lines(project.manifest(text, "a.c", "b.c"))
    assert {key for key, line in found.items() if "-march=native" in line} == {"b.c", "bin/b"}


def test_cudaflags_may_name_the_host_compiler_but_not_the_arches(project, environment):
    compiler = project.script("bin/g++", 'exec g++ "$@"')
    environment(CUDAFLAGS=f"-ccbin '{compiler}' -arch=sm_90")
    command = project.manifest("sources: a.cu\narches: 80", "a.cu").edges()["obj/demo/a.cu.o"].argv()
    assert (command.count("-ccbin"), command[command.index("-ccbin") + 1]) == (1, compiler)
    assert "'-arch=sm_90' in CUDAFLAGS" in project.notices[0].message


def test_regeneration_replays_them_and_an_older_record_has_none(project, environment):
    environment(CFLAGS="-DRECORDED")
    project.manifest("sources: a.c").write({"a.c": MAIN}).configure()
    environment(CFLAGS="-DLATER", CPPFLAGS="-DLATER")

    def regenerated(define):
        project.manifest(f"sources: a.c\ndefines: {define}").ninja("build.ninja")
        return [word for word in project.database()[0]["arguments"] if word.startswith("-D")]

    assert regenerated("A") == ["-DA", "-DRECORDED"]
    banner, record, rest = (project / "build.ninja").read_text().split("\n", 2)
    fields = json.loads(record.removeprefix("# configuration: "))
    fields["environment"] = {key: value for key, value in fields["environment"].items() if key not in FLAG_VARIABLES}
    (project / "build.ninja").write_text(f"{banner}\n# configuration: {json.dumps(fields)}\n{rest}")
    assert regenerated("B") == ["-DB"]


@pytest.mark.parametrize(
    ("value", "words"),
    [("-DA='x", "cannot split CPPFLAGS"), ("-O2 -isystem", "CPPFLAGS ends with -isystem"), ("'-DA=\n'", "line break")],
)
def test_refusals(project, environment, value, words):
    environment(CPPFLAGS=value)
    assert words in project.manifest("sources: a.c", "a.c").refusal()


def test_sanitize_none_undoes_a_recorded_list(project):
    project.manifest("sources: a.c\nwhen: {if: {sanitize: true}, defines: CHECKED}").write({"a.c": MAIN})
    project.configure("--sanitize", "undefined")
    assert {"-DCHECKED", "-fsanitize=undefined"} <= set(project.database()[0]["arguments"])
    project.gencuda("build", "--sanitize", "none")
    commands = project.ninja("-t", "commands").out
    assert ("CHECKED" in commands, "-fsanitize" in commands) == (False, False)
    assert "not a list of sanitizers" in project.refusal("--sanitize", "address,none")
