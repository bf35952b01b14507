"""The schema, and every manifest that the project ships or shows."""

import json
import re

import jsonschema
import pytest
import yaml

from gencuda.errors import Document
from gencuda.manifest.keys import GROUP, TOP_LEVEL
from gencuda.manifest.load import load_manifest
from gencuda.manifest.schema import manifest_schema
from tests import tools

PAGES = [tools.REPOSITORY / "README.md", *sorted(tools.REPOSITORY.glob("docs/*.md"))]
MANIFESTS = {
    **{
        str(path.relative_to(tools.REPOSITORY)): path.read_text()
        for path in sorted(tools.REPOSITORY.glob("projects/**/gencuda.yaml"))
    },
    **{
        f"{page.name}-{number}": text
        for page in PAGES
        for number, text in enumerate(re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
    },
}
VALIDATOR = jsonschema.Draft7Validator(manifest_schema())


@pytest.mark.parametrize("name", MANIFESTS)
def test_it_loads_and_validates(name):
    assert load_manifest(Document(name, MANIFESTS[name])).keys
    VALIDATOR.validate(yaml.safe_load(MANIFESTS[name]))


@pytest.mark.parametrize(
    "text", ["archs: 80", "type: program", "targets: {a: {when: [{if: {a: b}, sorces: x}]}}", "flags: [-O2]"]
)
def test_it_rejects_what_gencuda_does(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))


def test_the_command_prints_a_valid_schema_with_descriptions(project):
    schema = json.loads(project.call("schema").out)
    jsonschema.Draft7Validator.check_schema(schema)
    assert schema["properties"]["cudart"]["description"] == TOP_LEVEL.keys["cudart"].help


def test_the_manual_names_every_key():
    manual = "".join(page.read_text() for page in PAGES)
    assert [key for key in (*TOP_LEVEL.keys, *GROUP.keys) if f"`{key}`" not in manual] == []
