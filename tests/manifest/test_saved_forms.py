"""A manifest gives the same graph however it was saved."""

import pytest

CLEAN = "# caf\u00e9\ntype: static_library\nsources: [src/k.cu, src/\u00fcber.c]\narches: [sm_80]\nrdc: true\n"
FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "document markers": f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
    "trailing marker": f"{CLEAN}---\n".encode(),
    "empty keys": f"{CLEAN}libs:\nflags:\nwhen:\ntargets:\n".encode(),
    "odd paths": CLEAN.replace("src/k.cu", r"./src//k.cu, src\k.cu").encode(),
    "letter case": CLEAN.replace("static_library", "Static_Library")
    .replace("true", "TRUE")
    .replace("sm_", "SM_")
    .encode(),
}


def graph(project):
    return [edge._replace(position=None) for edge in project.edges().values()]


@pytest.fixture
def clean(project):
    return graph(project.manifest(CLEAN, "src/k.cu", "src/\u00fcber.c"))


@pytest.mark.parametrize("form", FORMS)
def test_each_form(project, clean, form):
    assert graph(project.write({"gencuda.yaml": FORMS[form]})) == clean


@pytest.mark.parametrize(
    ("encoding", "said"),
    [
        ("cp1252", "2:12: error: the manifest is not valid UTF-8: it holds the byte 0xA7"),
        ("shift-jis", "2:12: error: the manifest is not valid UTF-8: it holds the byte 0x81"),
        ("utf-16-le", "error: the manifest is not valid UTF-8"),
        ("utf-32", "error: control character U+0000"),
    ],
)
def test_other_encodings_are_refused_with_the_cure(project, encoding, said):
    refusal = project.write({"gencuda.yaml": "sources: a.c\r\ndefines: A=\u00a7\r\n".encode(encoding)}).refusal()
    assert said in refusal
    assert "save the manifest as UTF-8" in refusal


def test_the_short_extension_and_a_symlinked_checkout(project, clean):
    (project / "gencuda.yaml").rename(project / "gencuda.yml")
    (link := project.root.with_name("link")).symlink_to(project.root)
    project.root = link
    assert graph(project) == clean
