"""The cache's folder, through real compiles."""

import os
import shutil
import subprocess

import pytest

import gencuda
from tests import tools
from tests.cache.building import (
    C_PROJECT,
    CUDA_PROJECT,
    build_afresh,
    checkout,
    entry_files,
    outcomes,
    result,
    stats,
)

BOTH_CACHED = {"main.c": "cached", "value.cpp": "cached"}
BOTH_RAN = {"main.c": "ran", "value.cpp": "ran"}


def test_another_checkout_starts_no_compiler_and_still_follows_its_own_files(project, each_ninja):
    log = project / "../calls"
    spy = project.script(
        "../spy/g++", f'case "$*" in *tmpxft*) ;; *" -E "*a.cu*|*.cpp*) echo >>"{log}";; esac; exec g++ "$@"'
    )
    project.write(CUDA_PROJECT).build("--host-compiler", spy)
    other = checkout(project, "other")
    other.configure("--host-compiler", spy)
    log.write_text("")
    other.ninja()
    assert (outcomes(other), log.read_text()) == ({"a.cu": "cached"}, "")
    assert (other / "build/bin/app").read_bytes() == (project / "build/bin/app").read_bytes()
    assert other.call("explain").out == (
        "Everything is up to date.\n\nIn the last build:\n  build/obj/app/a.cu.o: came from the cache\n"
    )
    other.call("report")
    assert "<td>a.cu<td>came from the cache" in (other / "build/report.html").read_text()
    assert other.make() == set()

    other.write(
        {"first/value.h": '#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#define DEVICE 0\n#endif\n#define VALUE 2'}
    )
    other.write({"first/device.h": "#define DEVICE 71"}).make()
    assert result(other) == 2
    for value in (72, 71):
        other.write({"first/device.h": f"#define DEVICE {value}"}).make()
        assert f", {value};" in tools.output(tools.need("cuobjdump"), "-ptx", other / "build/bin/app")
    assert outcomes(other) == {"a.cu": "cached"}


@pytest.mark.thorough
def test_an_object_from_the_cache_follows_headers_that_only_a_device_pass_reads(project, each_ninja):
    header = '#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#define DEVICE 0\n#endif\n#define VALUE 2'
    project.write(CUDA_PROJECT | {"second/value.h": header, "second/device.h": "#define DEVICE 71"}).build()
    build_afresh(project)
    assert outcomes(project) == {"a.cu": "cached"}
    first = (built := project / "build/obj/app/a.cu.o").read_bytes()
    built.unlink()
    project.make()
    assert built.read_bytes() == first
    assert "app" not in project.write({"second/device.h": "#define DEVICE 71"}).make()
    for value in (72, 73):
        project.write({"second/device.h": f"#define DEVICE {value}"})
        assert "second/device.h changed" in project.call("explain").out
        project.make()
        assert f", {value};" in tools.output(tools.need("cuobjdump"), "-ptx", project / "build/bin/app")


@pytest.mark.parametrize("detour", [("--arches", "80"), ("--pipeline", "nvcc"), ("--profile", "debug")])
@pytest.mark.thorough
def test_going_back_to_an_earlier_configuration_gives_its_object(project, detour):
    project.write(CUDA_PROJECT).build()
    first = (project / "build/bin/app").read_bytes()
    build_afresh(project)
    project.build(*detour)
    project.build()
    assert (project / "build/bin/app").read_bytes() == first
    assert "ran" not in outcomes(project).values()
    project.write({"second/value.h": "#define VALUE 5\n#define DEVICE 1"}).make()
    assert result(project) == 5


@pytest.mark.thorough
def test_a_comment_runs_only_the_preprocessor_unless_a_warning_must_move(project):
    project.write(CUDA_PROJECT).build()
    assert "app" not in project.write({"a.cu": "// Why.\n\n" + CUDA_PROJECT["a.cu"]}).make()
    warned = CUDA_PROJECT["a.cu"] + "\n__device__ void f() { int idle; }"
    project.write({"a.cu": "// Why not.\n" + CUDA_PROJECT["a.cu"]}).ninja()
    assert outcomes(project) == {"a.cu": "same-text"}
    assert project.write({"a.cu": warned}).ninja().out.count("a.cu(4): warning") == 1
    assert project.write({"a.cu": "// Why.\n" + warned}).ninja().out.count("a.cu(5): warning") == 1
    assert build_afresh(project).count("a.cu(5): warning") == 1
    assert outcomes(project) == {"a.cu": "cached"}


def test_c_and_cxx_come_from_the_cache_with_their_warnings(project):
    project.write(C_PROJECT | {"second/value.h": "#warning take care\n#define VALUE 1"})
    first = build_afresh(project)
    assert outcomes(project) == BOTH_RAN
    other = checkout(project, "other")
    assert build_afresh(other).count("take care") == first.count("take care") > 0
    assert (outcomes(other), result(other)) == (BOTH_CACHED, 1)
    assert stats(project)["compiles"] == {"hits": 2, "server_hits": 0, "misses": 2}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("#include <value.h>", {"second/value.h": "#define VALUE 2"}),
        ("#include <value.h>", {"first/value.h": "#define VALUE 2"}),
        ("#if __has_include(<new.h>)\n#define VALUE 2\n#endif", {"first/new.h": ""}),
        *(
            (f"#define {macro}\n#if {question}\n#define VALUE 2\n#endif", {"first/new.h": ""})
            for macro, question in (
                ("MY_HAS_INCLUDE(x) __has_include(x)", "MY_HAS_INCLUDE(<new.h>)"),
                ("HAVE(x) __has_include(x)", "HAVE(<new.h>)"),
                ("NAME <new.h>", "__has_include(NAME)"),
                ("NAME <new.h>", "/* Optional. */ \\\n __has_include(NAME)"),
            )
        ),
        ('asm(".globl data; data: .incbin \\"data\\"");\nextern char data;\n#define VALUE data', {"data": "\2"}),
    ],
)
def test_a_clean_build_never_gets_an_object_of_other_files(project, source, change):
    text = f'{source}\n#ifndef VALUE\n#define VALUE 1\n#endif\nextern "C" int value() {{ return VALUE; }}'
    build_afresh(project.write(C_PROJECT | {"value.cpp": text, "data": "\1"}))
    assert result(project) == 1
    build_afresh(project.write(change))
    assert result(project) == 2


def test_what_inline_assembly_includes_is_never_cached(project):
    text = 'asm(R"(.globl data; data: .include\t"data")");\nextern char data;\nextern "C" int value() { return data; }'
    for value in (1, 2):
        build_afresh(project.write(C_PROJECT | {"value.cpp": text, "data": f".byte {value}\n"}))
        assert result(project) == value


def test_another_assembler_compiles_again(project, monkeypatch):
    real = shutil.which("as")
    monkeypatch.setenv("PATH", str(project / "tools"), prepend=":")
    project.write(
        C_PROJECT | {"second/value.h": 'asm(".globl data; data: .byte V");\nextern char data;\n#define VALUE data'}
    )
    for value in (1, 2):
        project.script("tools/as", f'exec {real} --defsym V={value} "$@"')
        build_afresh(project)
        assert result(project) == value


def test_a_header_in_the_build_folder_that_changes_during_a_compile_is_not_trusted(project):
    edit = 'sleep 0.02; grep -q 2 build/own.h || echo "#define VALUE 2" >build/own.h'
    edit = f'case "$*" in *" -c "*value.cpp*) {edit};; esac'
    project.write(C_PROJECT | {"second/value.h": '#include "../build/own.h"', "build/own.h": "#define VALUE 1"})
    project.configure("--host-compiler", project.script("tools/g++", f'g++ "$@" || exit; {edit}'))
    assert "own.h changed while this ran" in project.ninja().out
    project.make()
    assert result(project) == 2


def test_a_ninja_of_another_name_builds_too(project):
    (project / "nj").symlink_to(tools.oldest_ninja())
    project.write(CUDA_PROJECT).configure()
    project.run("./nj", "-j4")
    assert result(project) == 1


def test_what_a_generator_makes_counts_by_its_bytes(project):
    manifest = """
        pipeline: staged
        targets:
          made: {type: generated, command: [cp, value.in, $(out)], inputs: value.in, outputs: value.h}
          app: {sources: [main.c, value.cpp], deps: made}
    """
    project.write(C_PROJECT | {"gencuda.yaml": manifest})
    for value, outcome in ((1, "ran"), (2, "ran"), (1, "cached")):
        build_afresh(project.write({"value.in": f"#define VALUE {value}"}))
        assert (result(project), outcomes(project)["value.cpp"]) == (value, outcome)
    project.write({"value.in": "#define VALUE 3"}).make()
    assert result(project) == 3


def test_a_compiler_counts_by_its_bytes_and_not_its_time(project):
    project.write(C_PROJECT | {"second/value.h": ""})
    for value, outcome in ((1, "ran"), (2, "ran"), (1, "cached")):
        compiler = project.script("tools/g++", f'exec g++ -DVALUE={value} "$@"')
        build_afresh(project, "--host-compiler", compiler)
        assert (result(project), outcomes(project)["value.cpp"]) == (value, outcome)


@pytest.mark.thorough
@pytest.mark.parametrize("files", [C_PROJECT, CUDA_PROJECT])
def test_debug_information_names_each_checkout_s_own_folder(project, files):
    build_afresh(project.write(files), "--profile", "profile")
    build_afresh(other := checkout(project, "other"), "--profile", "profile")
    assert os.fsencode(project.root) not in (other / "build/bin/app").read_bytes()
    build_afresh(other, "--profile", "profile")
    assert set(outcomes(other).values()) == {"cached"}


@pytest.mark.thorough
@pytest.mark.parametrize("files", [C_PROJECT, CUDA_PROJECT])
def test_text_that_asks_for_the_time_is_compiled_every_time(project, files):
    project.write(files | {"second/value.h": "#define VALUE __DATE__[0]\n#define DEVICE 1"})
    for _ in range(2):
        build_afresh(project)
    assert [name for name, outcome in outcomes(project).items() if outcome == "cached" and " " not in name] in (
        [],
        ["main.c"],
    )


def test_a_compile_that_writes_other_files_is_not_cached(project):
    project.write(C_PROJECT | {"gencuda.yaml": C_PROJECT["gencuda.yaml"] + "\nflags: {host: -fstack-usage}"})
    for _ in range(2):
        build_afresh(project)
        assert len(list((project / "build").rglob("*.su"))) == 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data.replace(b" 2 ", b" 1 ")]
)
def test_damaged_entries_cost_one_note_and_are_replaced(project, damage):
    build_afresh(project.write(C_PROJECT))
    for path in entry_files():
        path.write_bytes(damage(path.read_bytes()))
    assert build_afresh(project).count("note: the cache held a damaged entry") == 1
    assert (outcomes(project), result(project)) == (BOTH_RAN, 1)
    assert "note" not in build_afresh(project)
    assert outcomes(project) == BOTH_CACHED


def test_a_folder_that_cannot_be_written_costs_one_note(project):
    project.write(CUDA_PROJECT | {"file": ""})
    assert build_afresh(project, "--cache", "file/cache").count("note: cannot use the cache in ") == 1
    assert result(project) == 1


@pytest.mark.slow
def test_a_full_disk_under_the_cache_costs_one_note(project):
    project.write(CUDA_PROJECT | {"small/.keep": ""}).configure("--cache", "small")
    unshare = [tools.need("unshare"), "--mount", *(["--map-root-user"] if os.getuid() else [])]
    done = project.run(*unshare, "sh", "-ec", f"mount -t tmpfs -o size=32k none small; {tools.need('ninja')}")
    assert (done.out.count("note: "), done.out.count("No space left on device"), result(project)) == (1, 1, 1)


@pytest.mark.thorough
def test_builds_side_by_side_are_right_while_entries_are_evicted(project):
    names = [f"part{number}" for number in range(12)]
    files = {f"{name}.c": f"int {name}(void) {{ return {number}; }}" for number, name in enumerate(names)}
    files["main.c"] = (
        f"int {', '.join(f'{name}(void)' for name in names)};\nint main(void) {{ return {'() + '.join(names)}(); }}"
    )
    project.write(files).manifest("pipeline: staged\nname: app\nsources: '*.c'")
    copies = [checkout(project, f"copy{number}") for number in range(3)]
    for copy in copies:
        copy.configure()
    environment = os.environ | {"GENCUDA_CACHE_SIZE": "60K"}
    command = f"for n in 1 2; do {tools.need('ninja')} -t clean; {tools.need('ninja')} -j3 || exit; done"
    builds = [
        subprocess.Popen(command, shell=True, cwd=copy.root, env=environment, stdout=subprocess.PIPE) for copy in copies
    ]
    assert [(b"note" in build.communicate()[0], build.returncode) for build in builds] == [(False, 0)] * 3
    assert [result(copy) for copy in copies] == [66] * 3
    assert 0 < stats(project)["bytes"] <= 60 << 10


def test_the_flag_beats_the_variable_and_neither_rebuilds(project, monkeypatch):
    def used(**env):
        for name in ("flag", "recorded", "shell"):
            shutil.rmtree(project / name, ignore_errors=True)
        project.ninja("-t", "clean")
        project.ninja(env=env)
        return [name for name in ("flag", "recorded", "shell") if entry_files(project / name)]

    with monkeypatch.context() as patch:
        patch.setenv("GENCUDA_CACHE", "recorded")
        project.write(C_PROJECT).configure()
    assert (used(), used(GENCUDA_CACHE="shell"), used(GENCUDA_CACHE="off")) == (["recorded"], ["shell"], [])
    assert stats(project)["folder"] == str(project / "recorded")
    assert gencuda.configure(project.root, cache=project / "flag", memory="2G").make().diagnostics == ""
    assert not (project / "flag").exists()
    assert used(GENCUDA_CACHE="shell") == ["flag"]
    project.configure("--cache", "none")
    assert used(GENCUDA_CACHE="shell") == []
    assert "only the staged pipeline uses the cache" in project.configure("--pipeline", "nvcc", "--cache", "flag").err
    assert (used(), entry_files()) == ([], [])


def test_clear_empties_the_cache_and_nothing_else(project):
    build_afresh(project.write(C_PROJECT | {"mine/notes.txt": "kept"}), "--cache", "mine")
    assert "2 not found" in project.call("cache", "stats").out
    assert project.call("cache", "clear").out.startswith("removed ")
    assert (stats(project)["entries"], stats(project)["compiles"]["misses"]) == (0, 0)
    assert (project / "mine/notes.txt").read_text() == "kept"


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (("--cache", "http://me:secret@cache.example/x"), {}, "put a token in GENCUDA_CACHE_TOKEN"),
        (("--cache", "off"), {"GENCUDA_CACHE": "http://cache.example/x?token=secret"}, "no user, password or query"),
        (("--cache", "ftp://bucket"), {}, "must look like http://"),
        (("--cache", "http://cache.example:port"), {}, "must look like http://"),
        (("--memory", "lots"), {}, "--memory takes a size such as"),
        (("--cache", "localhost:8080/x"), {}, "must look like http://"),
        (("--memory", "8000"), {}, "--memory takes a size such as"),
        ((), {"GENCUDA_CACHE_SIZE": "-1G"}, "GENCUDA_CACHE_SIZE takes a size"),
        ((), {"GENCUDA_CACHE_READ_ONLY": "maybe"}, "takes 1 or 0"),
        ((), {"GENCUDA_CACHE_TOKEN": "secret\nmore"}, "holds a character that cannot be sent"),
    ],
)
def test_a_wrong_setting_is_refused_without_repeating_a_secret(project, monkeypatch, flags, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    error = project.write(C_PROJECT).refusal(*flags)
    assert words in error
    assert "secret" not in error
