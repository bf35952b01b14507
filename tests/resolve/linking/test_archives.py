"""Archives that are linked whole, and archives that need each other: in a build, installed, and exported."""

import random
import re

import pytest

from gencuda.resolve.targets.cycles import strongly_connected
from tests import tools
from tests.exports.consumers import build_with_cmake, pkg_config

REGISTRY = {
    "registry.c": "int backends;",
    "backend.c": "extern int backends;\n__attribute__((constructor)) static void add(void) { ++backends; }",
    "main.c": "extern int backends;\nint main(void) { return backends != 1; }",
}
# Each step leads to a member of the other archive that nothing has asked for yet.
ZIGZAG = {
    **{f"s{n}.c": f"int s{n + 1}(void);\nint s{n}(void) {{ return s{n + 1}(); }}" for n in range(6)},
    "s6.c": "int s6(void) { return 0; }",
    "main.c": "int s0(void);\nint main(void) { return s0(); }",
}
CYCLE = """
    name: k
    targets:
      even: {type: static_library, sources: [s0.c, s2.c, s4.c], deps: [base, odd], install: true}
      odd: {type: static_library, sources: [s1.c, s3.c, s5.c], deps: even}
      base: {type: static_library, sources: s6.c}
      app: {sources: main.c, deps: even}
"""


def use_installed(project, *libraries):
    prefix = project / "pre fix"
    project.gencuda("install", "--prefix", prefix)
    project.run("gcc", "main.c", *pkg_config(project, prefix, "--libs", *libraries), "-o", "by-pkg-config")
    project.run("./by-pkg-config")
    body = "find_package(k REQUIRED)\nadd_executable(a ../main.c)\ntarget_link_libraries(a {})"
    build_with_cmake(project, prefix, body.format(" ".join(f"k::{name}" for name in libraries)), languages="C")
    project.run("user/out/a")


def use_from_rust(project, *libraries, body):
    directives = project.gencuda("export", "cargo", *libraries, "-B", "out", "--arches", "80").out
    options = {"link-search": "-L", "link-lib": "-l", "link-arg": "-Clink-arg="}
    found = re.findall(r"^cargo:rustc-(link-\w+)=(.*)$", directives, re.MULTILINE)
    project.write({"main.rs": body})
    flags = [options[kind] + value for kind, value in found]
    project.run(tools.need("rustc"), "main.rs", "-Clink-arg=-fuse-ld=bfd", *flags, "-o", "from-rust")
    project.run("./from-rust")


def test_a_whole_archive_registers_once_however_it_is_reached(project):
    project.write(REGISTRY | {"a.c": "int a;", "b.c": "int b;"}).manifest(
        """
        name: k
        targets:
          ops: {type: static_library, sources: [registry.c, backend.c], whole_archive: true}
          a: {type: static_library, sources: a.c, deps: ops, install: true}
          b: {type: static_library, sources: b.c, deps: ops, install: true}
          shared: {type: shared_library, public: {deps: ops}}
          app: {sources: main.c, deps: [a, b]}
          user: {sources: main.c, deps: shared}
        """
    ).build()
    project.run("build/bin/app")
    project.run("build/bin/user")
    use_installed(project, "a", "b")
    body = 'extern "C" { static backends: i32; }\nfn main() { assert_eq!(unsafe { backends }, 1); }'
    use_from_rust(project, "a", body=body)
    use_from_rust(project, "a", "b", body=body)


def test_relocatable_code_of_whole_and_ordinary_archives_is_exported_with_one_device_link(project):
    launches = (
        '__device__ int shim();\n__global__ void k{0}() {{ shim(); }}\nextern "C" void {0}() {{ k{0}<<<1,1>>>(); }}'
    )
    shim = '__device__ int shim() { return 1; }\nextern "C" { int backends; }\nstatic int registered = ++backends;'
    project.write({"a.cu": launches.format("a"), "b.cu": launches.format("b"), "shim.cu": shim}).manifest(
        """
        rdc: true
        targets:
          shim: {type: static_library, sources: shim.cu, whole_archive: true}
          a: {type: static_library, sources: a.cu, deps: shim}
          b: {type: static_library, sources: b.cu, deps: shim}
        """
    )
    body = 'extern "C" { static backends: i32; fn a(); fn b(); }\n'
    body += "fn main() { unsafe { if backends != 1 { a(); b(); panic!() } } }"
    use_from_rust(project, "a", "b", body=body)
    assert len(list((project / "out").rglob("device-link.o"))) == 1


def test_a_cycle_links_in_the_build_installed_and_exported(project):
    project.write(ZIGZAG).manifest(CYCLE).build()
    project.run("build/bin/app")
    use_installed(project, "even")
    use_from_rust(project, "even", body='extern "C" { fn s0() -> i32; }\nfn main() { assert_eq!(unsafe { s0() }, 0); }')


def test_public_settings_go_all_the_way_around_a_cycle(project):
    ring = {"a": "b", "b": "c", "c": "d", "d": "a"}
    line = "  {0}: {{type: static_library, sources: {0}.c, public: {{deps: {1}, flags: {{c: -DHAS_{0}}}}}}}\n"
    targets = "".join(line.format(*pair) for pair in ring.items()) + "  app: {sources: app.c, deps: c}"
    project.manifest(f"targets:\n{targets}", "app.c", *(f"{name}.c" for name in ring))
    for name in (*ring, "app"):
        assert sorted(flag for flag in project.flags(f"{name}.c") if "HAS_" in flag) == [f"-DHAS_{n}" for n in ring]


@pytest.mark.parametrize("other", ["type: shared_library, deps: a", "type: static_library, embed: a"])
def test_any_other_cycle_is_refused(project, other):
    manifest = f"targets:\n  a: {{type: static_library, sources: a.c, deps: b}}\n  b: {{sources: a.c, {other}}}"
    assert "dependency cycle: b -> a -> b" in project.manifest(manifest, "a.c").refusal()


@pytest.mark.parametrize("seed", range(3))
def test_cycles_are_the_nodes_that_reach_each_other(seed):
    chance = random.Random(seed)
    for _ in range(50):
        graph = {str(n): [str(chance.randrange(9)) for _ in range(chance.randrange(3))] for n in range(9)}
        reached = {node: {node, *graph[node]} for node in graph}
        for _ in graph:
            reached = {node: set().union(*(reached[other] for other in reached[node])) for node in graph}
        done = set()
        for members in strongly_connected(graph, graph.__getitem__):
            assert set(members) == {other for other in reached[members[0]] if members[0] in reached[other]}
            done.update(members)
            assert reached[members[0]] <= done
        assert done == set(graph)


@pytest.mark.slow
def test_more_than_two_gigabytes_of_device_code_link(project):
    filler = '.section .nv_fatbin, "a"\n.fill 1100, 1000, 0\n.skip 1150000000\n.section .note.GNU-stack, ""\n'
    main = (
        "int data = 3;\n__global__ void k() {}\nint main(int n, char**) { if (n > 9) k<<<1, 1>>>(); return data - 3; }"
    )
    project.write({"a.s": filler, "b.s": filler, "main.cu": main})
    project.manifest("{name: app, arches: 80, sources: [main.cu, a.s, b.s]}").build()
    assert (project / "build/bin/app").stat().st_size > 1 << 31
    project.run("build/bin/app")
