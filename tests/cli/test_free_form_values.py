"""A factory's arguments have no types of ours, so they are read as people mean them."""

import math

import pytest
import yaml

from marlctl.overrides import parse_assignment, read_file
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError
from marlctl_shared.yaml_files import as_comment, as_yaml

VALUES = [3, 1e-5, True, None, "red", "3", "", "no", [1, 2.5], {"size": [2, "x"]}]


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("1e-3", 0.001), ("False", False), ("none", None), ("'3'", "3"), ("[1, a]", [1, "a"])],
)
def test_set_and_a_file_read_a_value_alike(tmp_path, text, value):
    (tmp_path / "settings.yaml").write_text(f"env:\n  arguments:\n    x: {text}")
    for settings in (
        read_file(tmp_path / "settings.yaml"),
        dict([parse_assignment(f"env.arguments.x={text}")]),
    ):
        assert repr(settings) == repr({"env.arguments.x": value})


@pytest.mark.parametrize("value", [*VALUES, "1e-3", "none", "nan", -math.inf])
def test_what_a_run_writes_reads_back_the_same(tmp_path, value):
    (tmp_path / "config.yaml").write_text(as_yaml({"env": {"arguments": {"x": value}}}))
    assert repr(read_file(tmp_path / "config.yaml")["env.arguments.x"]) == repr(value)


def test_an_infinite_argument_stays_infinite():
    assert RunConfig(env={"arguments": {"x": math.inf}}).flat()["env.arguments"] == {"x": math.inf}


def test_line_breaks_cannot_escape_from_a_comment():
    assert yaml.safe_load(as_comment("a\nkind: Pod\r\u2028\x85b: c\x00")) is None


def test_aliases_cannot_blow_a_small_file_up(tmp_path):
    (tmp_path / "settings.yaml").write_text("env.arguments.x: &loop [*loop, *loop]")
    with pytest.raises(InputError, match="alias"):
        read_file(tmp_path / "settings.yaml")
