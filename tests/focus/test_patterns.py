import pytest

from gencuda.focus.guards import find_bodies
from gencuda.focus.patterns import Focus, split_patterns

NAME = "ns::scale_8u<(ns::Kind)2, 16u, true, float const*>"


@pytest.mark.parametrize(
    "pattern",
    [
        NAME,
        "scale_8u",
        "scale*<*>",
        "scale_8u<(ns::Kind)2,*>",
        "::ns::scale_8u<*, 1?, true, *>",
        f"void {NAME}(float const*, void (*)(int))",
        "void ns::scale_8u<(ns::Kind)2, (unsigned int)16, (bool)1, const float *>(T4, int)",
        "std::enable_if<true, void>::type ns::scale_8u<2, 16, 1, const float *>(T4)",
        "void <unnamed>::scale_8u<2, 16, 1, const float *>(const float *)",
    ],
)
def test_a_name_matches_as_any_tool_spells_it(pattern):
    assert Focus([pattern]).matches(NAME) and not Focus([pattern]).leaves_out(NAME)


@pytest.mark.parametrize("pattern", ["scale_8u<(ns::Kind)3, *>", "scale_8u<*false*>", "s*<2, 1, *>", "scale_8u<[2]*>"])
def test_other_instantiations_are_left_out(pattern):
    assert Focus([pattern]).leaves_out(NAME)


@pytest.mark.parametrize("pattern", ["other::scale_8u<1>", "scale<1>", "cale_8u<1>", "*double*"])
def test_other_kernels_are_not(pattern):
    assert not Focus([pattern]).leaves_out(NAME) and not Focus([pattern]).matches(NAME)


@pytest.mark.parametrize(
    ("printed", "name"),
    [
        (
            "void at::k<4, at::Fill<float>, Array<char *, 1>>(int, T2)",
            "at::n::k<4, at::n::Fill<float>, d::Array<char*, 1ul> >",
        ),
        ("void k<main::[lambda(int) (instance 2)]>(T1)", "k<main::{lambda(int)#2}>"),
        (
            "void k<(int)4, void run<float>(const T1 &)::[lambda() (instance 1)]::operator ()() const::"
            "[lambda(int) (instance 2)]>(int, T2)",
            "k<4, run<float>(float const&)::{lambda()#1}::operator()() const::{lambda(int)#2}>",
        ),
    ],
)
def test_profilers_drop_namespaces_and_spell_lambdas_in_their_own_way(printed, name):
    assert Focus([printed]).matches(name)
    assert Focus([printed]).leaves_out(name.replace("#2", "#3").replace("Fill", "Refill"))


def test_none_ends_the_patterns_before_it():
    assert split_patterns(" a<1, 2>;b<3>\na<1, 2>;") == ["a<1, 2>", "b<3>"]
    assert split_patterns("a<1>\nNone") == []
    assert split_patterns("a<1>;none;b<2>") == ["b<2>"]


@pytest.mark.parametrize(
    ("text", "bodies"),
    [
        ("G void k(int);\nvoid f() { k; }", []),
        ("G void other() { k(); } G void k() { a; }", [" a; "]),
        ('G void k() requires requires { T::x; } { b; }\n# 3 "x"\nint n;', [" b; "]),
        ("G void k() { 1'000; u8'}'; {\n#pragma x }\n} }", [" 1'000; u8'}'; {\n#pragma x }\n} "]),
        ('const char* s = "G void k() { c; }";', []),
        ('const char* s = R"(\nG void k() { c; }\nint n;)";', []),
        ("char q = '\"'; G void k() { d; }", [" d; "]),
    ],
)
def test_finding_bodies(text, bodies):
    text = text.replace("G", "__attribute__((global))").encode()
    assert [text[start:end].decode() for start, end in find_bodies(text, "k".__eq__)] == bodies
