import pytest

from gencuda.errors import Document
from gencuda.manifest.load import load_manifest


def load(text):
    return load_manifest(Document("gencuda.yaml", text))


def values(texts):
    return [text.value for text in texts]


def test_scalars_stay_as_typed():
    manifest = load("version: 1.10\ndefines: {A: 010, B: no, C: 12.0, D: null, E: , F: ''}")
    assert manifest.version.value == "1.10"
    assert values(manifest.defines) == ["A=010", "B=no", "C=12.0", "D=null", "E", "F="]


def test_one_value_is_a_list_and_an_empty_key_is_absent():
    manifest = load("sources: a.cu\ninclude_roots:\nflags:\n  cuda:\n")
    assert values(manifest.sources) == ["a.cu"]
    assert "include_roots" not in manifest.keys
    assert not manifest.flags


def test_anchors_merge_keys_and_x_keys():
    manifest = load(
        "x-libs: &libs [m, dl]\nx-base: &base {std: 20, libs: [*libs, rt]}\ntargets:\n  a: {<<: *base, std: 14}"
    )
    (target,) = manifest.targets.values()
    assert target.std.value == "14"
    assert values(target.libs) == ["m", "dl", "rt"]


def test_an_error_has_a_place_an_excerpt_a_caret_and_a_hint(project):
    project.manifest("targets:\n  app:\n    include_dirs: [include]\n")
    assert project.refusal() == (
        "gencuda.yaml:3:5: error: unknown key 'include_dirs'\n"
        "      include_dirs: [include]\n"
        "      ^\n"
        "hint: did you mean 'include_roots'?\n"
    )
    assert [path.name for path in project.root.iterdir()] == ["gencuda.yaml"]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("archs: [80]", "1:1", "did you mean 'arches'?"),
        ("sorces: a.cu", "1:1", "did you mean 'sources'?"),
        ("targets: {a: {pools: {x: 1}}}", "1:15", "allowed at the top level"),
        ("sources: a.cu\nsources: b.cu", "2:1", "gencuda.yaml:1:1: note: it was first given here"),
        ("sources: [*.cu]", "1:12", '["*.cu"]'),
        ("flags: {link: [-Wl,-z,now]}", "1:16", '"-Wl,-z,now"'),
        ("defines: [L=1,2]", "1:11", '"L=1,2"'),
        ("defines: {L: a,b}", "1:16", '"a,b"'),
        ("sources: a.cu\ndefines: [-DX]", "2:11", "leave out the -D"),
        ('defines: {S: "a\\nb"}', "1:14", "single quotes"),
        ("flags: [-O2]", "1:8", "its keys are: cuda, host"),
        ("type: exectuable", "1:7", "did you mean 'executable'?"),
        ("strip: maybe", "1:8", "true or false"),
        ("format: 2", "1:9", "unknown format"),
        ("sources: a.cu\nstd: seventeen", "2:6", "not a C++ standard"),
        ("sources: a.cu\ntargets: {b: {sources: a.cu}}", "1:1", "cannot stand beside 'targets'"),
        ("sources: b.cu", "1:10", "did you mean 'a.cu'?"),
        ("sources: src/*.cu", "1:10", "matches no file"),
        ("sources: gencuda.yaml", "1:10", "language of 'gencuda.yaml' is not known"),
        ("sources: a.cu\nlibs: [-lm]", "2:8", "write m for -lm"),
        ("sources: a.cu\nsoversion: 1", "2:1", "does not apply to a target of type executable"),
        ("sources: a.cu\nflags: {cuda: '\"open'}", "2:15", "no closing quotation"),
        ("# nothing\n", "1:1", "empty"),
        ("name: x", "1:1", "nothing to build"),
        ("targets:\n\ta: {}", "2:1", "a tab is used"),
        ("sources:[a.cu]", "1:1", "space is missing after the colon"),
        ("name: x\nsources:[a.cu]\nstd: 17", "2:8", "space is missing after the colon"),
        ("defines: {A:1}", "1:11", "space is missing after the colon"),
        ("sources: \u201ca.cu\u201d", "1:10", "curly quotes"),
        ("sources: a.cu\n---\nsources: b.cu", "3:1", "one YAML document"),
        ("name: !!python/object/apply:os.getcwd []", "1:7", "tags are not allowed"),
        ("x-a: &a [*a]", "1:10", "inside its own anchor"),
        ("sources:\u00a0a.cu", "1:9", "no-break space"),
        ("```yaml\nsources: a.cu", "1:1", "Markdown fence"),
        ("name: a\x00", "1:8", "U+0000"),
    ],
)
def test_wrong_manifests_are_refused_at_their_place(project, text, place, words):
    message = project.manifest(text, "a.cu").refusal()
    assert message.startswith(f"gencuda.yaml:{place}: error: ")
    assert words in message
