"""The JSON Schema takes the project's rule files, and knows the keys that the loader knows."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schema/rules.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
FOLDERS = ["rules", "examples", "tests/patterns/yaml/data"]
FILES = sorted(path for folder in FOLDERS for path in (ROOT / folder).glob("*.yaml"))
RULE = {"name": "R", "match": "Relu(x)", "rewrite": "x"}


def test_the_schema_is_one():
    VALIDATOR.check_schema(SCHEMA)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_rule_files_are_valid(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "definition, body",
    [
        (SCHEMA, {"zzzzzzzz": 1}),
        (SCHEMA["$defs"]["rule"], {"rules": [{**RULE, "zzzzzzzz": 1}]}),
        (
            SCHEMA["$defs"]["example"],
            {"rules": [{**RULE, "examples": [{"graph": "", "zzzzzzzz": 1}]}]},
        ),
        (SCHEMA["$defs"]["op"], {"ops": [{"domain": "d", "function": "", "zzzzzzzz": 1}]}),
        (
            SCHEMA["$defs"]["move"],
            {"moves": [{"name": "M", "start": "Neg", "commit": "no_tags_left", "zzzzzzzz": 1}]},
        ),
    ],
)
def test_schema_and_loader_refuse_the_same_keys(definition, body, shell, command, tmp_path):
    pack = {"format": 1, **body}
    assert not VALIDATOR.is_valid(pack)
    assert VALIDATOR.is_valid(json.loads(re.sub(r', "zzzzzzzz": 1', "", json.dumps(pack))))
    (tmp_path / "pack.yaml").write_text(json.dumps(pack))
    message = shell(command, "rules", tmp_path / "pack.yaml", status=2)
    keys = re.search("the keys are (.*)", message)[1].split(", ")
    assert set(keys) == set(definition["properties"]) - {"extend"}


@pytest.mark.parametrize(
    "rule",
    [{"name": "R", "match": "x"}, {**RULE, "partition": True}, {**RULE, "priority": "high"}],
)
def test_ill_formed_rules_are_refused(rule):
    assert not VALIDATOR.is_valid({"format": 1, "rules": [rule]})
