"""Reading a sweep file: settings, any of which may be a list, with several grids under `grids`."""

import difflib
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from marlctl.overrides import DEFAULTS, FLAGS, Overrides, nodes_by_key, value_of, yaml_file
from marlctl_shared.errors import InputError, unknown_name

MAX_RUNS = 2000

_GRIDS = "grids"
_SEED_RANGE = re.compile(r"(\d{1,19}) ?\.\. ?(\d{1,19})")


@dataclass(frozen=True, eq=False)
class Axis:
    """One setting, as it is written in one place."""

    key: str
    values: list[Any]
    place: str


Grid = dict[str, Axis]


def read_sweep(path: Path, typed: Overrides) -> tuple[list[Grid], list[Axis]]:
    """The grids, and every axis that should have an effect. What was `typed` overrides the file."""
    overriding = {key: _axis(key, _listed(key, value), "the command line") for key, value in typed.items()}
    with yaml_file(path) as root:
        if not root.value:
            raise InputError("it lists no settings")
        shared, parts = _split(root)
        common = _read_axes(shared)
        grids, written, runs = [], list(common.values()), 0
        for own in map(_read_axes, parts) if parts else [{}]:
            grids.append(common | own | overriding)
            written += own.values()
            runs += math.prod(len(axis.values) for axis in grids[-1].values())
            _check_size(runs)
    return grids, [*(axis for axis in written if axis.key not in typed), *overriding.values()]


def _listed(key: str, value: Any) -> list[Any]:
    """`--set algo=[qmix,vdn]` is a list, as it is in the file."""
    if key in DEFAULTS and (inner := re.fullmatch(r"\[(.+)\]", str(value))):
        return [item.strip() for item in inner[1].split(",")]
    return [value]


def _split(root: yaml.Node) -> tuple[yaml.Node, list[yaml.Node]]:
    """What all grids share, and each one's own part."""
    listed = [value for name, value in _pairs(root) if name.value == _GRIDS]
    if not listed:
        return root, []
    if len(listed) > 1:
        raise InputError(f"{_GRIDS} is set twice")
    if not (isinstance(listed[0], yaml.SequenceNode) and listed[0].value):
        raise InputError(f"{_line(listed[0])}: {_GRIDS} takes a list, each item with its own settings")
    return yaml.MappingNode("", [pair for pair in root.value if pair[0].value != _GRIDS]), listed[0].value


def _read_axes(node: yaml.Node) -> Grid:
    renamed = [(yaml.ScalarNode("", _key(name, value)), value) for name, value in _pairs(node)]
    grid = {}
    for key, value in nodes_by_key(yaml.MappingNode("", renamed)).items():
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if not items:
            raise InputError(f"{_line(value)}: the list of {key} is empty")
        grid[key] = _axis(key, [value_of(key, item) for item in items], _line(value))
    return grid


def _pairs(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise InputError(f"{_line(node)}: expected lines of `key: value`")
    return node.value


def _key(name: yaml.Node, value: yaml.Node) -> str:
    """The names of `up`'s flags work too."""
    key, words = str(name.value), [*FLAGS, _GRIDS]
    if key == "format_version":
        raise InputError("this is a run's own file, which fixes every setting. List only those to change")
    if key == _GRIDS:
        raise InputError(f"{_line(name)}: a grid cannot hold further grids")
    if key in FLAGS:
        is_section = key == "env" and (isinstance(value, yaml.MappingNode) or value.value == "")
        return key if is_section else FLAGS[key]
    if "." not in key and difflib.get_close_matches(key.lower(), words, cutoff=0.8):
        raise unknown_name("setting", key, words)
    return key


def _axis(key: str, values: list[Any], place: str) -> Axis:
    if key == "steps" and len(values) > 1:
        raise InputError(f"{place}: steps takes one value, since the longest run passes through the others")
    if key == "algo" and any("," in value for value in values):
        raise InputError(f"{place}: a list goes in brackets, as in algo: [qmix, vdn]")
    if key == "seed":
        seeds: list[Any] = []
        for value in values:
            seeds += _seeds(str(value), place)
            _check_size(len(seeds))
        return Axis(key, seeds, place)
    return Axis(key, values, place)


def _seeds(value: str, place: str) -> list[Any]:
    if not (ends := _SEED_RANGE.fullmatch(value)):
        if re.search(r"\d\s*([-,:]|\.\.|\s)\s*\.?\d", value):
            raise InputError(
                f"{place}: seed cannot be {value!r}: write a range as 1..3, or a list as [1, 2, 3]"
            )
        return [value]
    first, last = map(int, ends.groups())
    if first > last:
        raise InputError(f"{place}: the range of seeds {value} is empty")
    _check_size(last - first + 1)
    return list(range(first, last + 1))


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"a sweep may have {MAX_RUNS:,} runs at most, and this has {runs:,} or more")


def _line(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"
