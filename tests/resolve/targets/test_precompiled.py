import pytest

from tests import tools

FILES = {
    "first.h": '#include "value.h"\n',
    "second/value.h": "#define VALUE 1\n",
    "include/other.h": "",
    "a.cpp": 'extern "C" int from_c();\nint main() { return 10 * VALUE + from_c(); }',
    "b.c": "int from_c(void) { return VALUE; }",
    "gencuda.yaml": "sources: [a.cpp, b.c]\ninclude_roots: [include, second]\nprecompiled_header: first.h",
}


@pytest.mark.thorough
@pytest.mark.parametrize(("compiler", "pipeline"), [("g++", "nvcc"), ("g++", "staged"), ("clang++-22", "staged")])
def test_it_is_used_and_never_stale(project, compiler, pipeline):
    def result():
        return project.run("build/bin/demo", status=None).status

    made = project.write(FILES).build("--host-compiler", tools.need(compiler), "--pipeline", pipeline)
    assert "first.h.gch" in made and result() == 11
    assert project.write({"b.c": FILES["b.c"] + "\n"}).make() == {"b.c.o", "demo"}
    project.write({"second/value.h": "#define VALUE 2\n"}).make()
    assert result() == 22
    project.write({"include/value.h": "#define VALUE 3\n"}).make()
    assert result() == 33
    if compiler == "g++":
        assert project.run(*project.database()[0]["arguments"], "-H").err.startswith("! ")


def test_a_name_is_searched_for_and_nvcc_simply_includes_it(project):
    project.manifest("type: objects\nsources: [a.cpp, k.cu]\narches: 80\nprecompiled_header: <climits>")
    project.write({"a.cpp": "int a = INT_MAX;", "k.cu": "int k = CHAR_BIT;"})
    assert project.build() == {"first.h.gch", "a.cpp.o", "k.cu.o"}
    assert project.flags("k.cu")[:2] == ["-include", "climits"]
    assert 'write "<vector>"' in project.manifest("sources: a.cpp\nprecompiled_header: vector").refusal()
