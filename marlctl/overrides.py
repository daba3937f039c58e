"""Reading settings as users write them, in a `--config` file or after `--set`.

Values stay text, so that each setting's own type reads it: 010 is ten.
"""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from marlctl_shared.config import PLUGIN, RunConfig
from marlctl_shared.errors import InputError, unknown_name
from marlctl_shared.run_folder import PROVENANCE_KEYS
from marlctl_shared.yaml_files import users_yaml

Overrides = dict[str, Any]
"""Values by dotted key, as `--set` takes them."""

DEFAULTS = RunConfig().flat()
ARGUMENTS = "env.arguments"
"""Each has a key of its own, such as env.arguments.N, so that a later layer can change just one."""

FLAGS = {"map": "env.task", "env": "env.task", "engine": "env.engine", "device": "learner.device"}
"""The settings that `up`'s flags stand for."""

_MAX_FILE_BYTES = 100_000
_WORDS = {"true": True, "yes": True, "false": False, "no": False, "null": None, "none": None, "~": None}


def parse_assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, as in q.lr=5e-4, not {text!r}")
    if key in (ARGUMENTS, "env.battle"):
        raise InputError(f"{key} takes no single value: use --set {ARGUMENTS}.NAME=VALUE, or --map FILE")
    if key.startswith(PLUGIN) and not value.startswith(("[", "{")):
        return key, value
    if not key.startswith((f"{ARGUMENTS}.", PLUGIN)):
        return _known(key), value
    try:
        node = yaml.compose(value, yaml.BaseLoader)
    except yaml.YAMLError:
        raise InputError(f"{key} cannot be {value!r}: put quotes around it to pass it as text") from None
    return key, _free_form(node, set()) if node else ""


def arguments_in(chosen: Overrides) -> dict[str, Any]:
    """The factory's arguments, by their own names."""
    prefix = f"{ARGUMENTS}."
    return {key.removeprefix(prefix): value for key, value in chosen.items() if key.startswith(prefix)}


def read_file(path: Path) -> Overrides:
    """Includes `format_version` if the file is a run's own."""
    with yaml_file(path) as root:
        return {key: value_of(key, node) for key, node in nodes_by_key(root).items()}


@contextmanager
def yaml_file(path: Path) -> Iterator[yaml.Node]:
    with users_yaml(path, "settings", _MAX_FILE_BYTES) as text:
        yield yaml.compose(text, yaml.BaseLoader) or yaml.MappingNode("", [])


def nodes_by_key(root: yaml.Node) -> dict[str, yaml.Node]:
    nodes = {}
    for key, node in _leaves(root):
        if key in nodes:
            raise InputError(f"{key} is set twice")
        nodes[key] = node
    return nodes


def value_of(key: str, node: yaml.Node) -> Any:
    if key == "env.battle" or key.startswith(f"{ARGUMENTS}."):
        return _free_form(node, set())
    if key.startswith(PLUGIN):
        return node.value if isinstance(node, yaml.ScalarNode) else _free_form(node, set())
    if isinstance(node, yaml.ScalarNode):
        if key not in PROVENANCE_KEYS:
            _known(key)
        return node.value
    if key in ("allies", "enemies"):
        raise InputError("this looks like a battle file, which goes with --map")
    if key in DEFAULTS:
        advice = ". `marlctl sweep` trains each of a list." * isinstance(node, yaml.SequenceNode)
        raise InputError(f"line {node.start_mark.line + 1}: {key} takes a single value{advice}")
    raise unknown_name("section", key, {known.partition(".")[0] for known in DEFAULTS if "." in known})


def _known(key: str) -> str:
    if key in DEFAULTS:
        return key
    same_name = [known for known in DEFAULTS if key.rpartition(".")[2] in known.split(".")]
    nearest = [FLAGS[key]] if key in FLAGS else same_name or difflib.get_close_matches(key.lower(), DEFAULTS)
    if nearest:
        raise unknown_name("setting", key, nearest)
    raise InputError(
        f"unknown setting {key!r}. `marlctl list` has them all, and your own class's are {PLUGIN}NAME."
    )


def _leaves(node: yaml.Node, section: str = "") -> Iterator[tuple[str, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise InputError(f"line {node.start_mark.line + 1}: expected lines of `key: value`")
    for name, value in node.value:
        key = f"{section}{name.value}"
        if f"{key}." in (f"{ARGUMENTS}.", PLUGIN) or any(known.startswith(f"{key}.") for known in DEFAULTS):
            yield from _leaves(value, f"{key}.") if value.value else ()
        elif key not in PROVENANCE_KEYS or isinstance(value, yaml.ScalarNode):
            yield key, value


def _free_form(node: yaml.Node, visited: set[yaml.Node]) -> Any:
    """A value with no type of ours to read it. YAML's own rules would take 1e-3 for text."""
    if isinstance(node, yaml.ScalarNode):
        if node.style:  # quoted
            return node.value
        for number in (int, float):
            with suppress(ValueError):
                return number(re.sub(r"\.(?=inf$|nan$)", "", node.value.lower()))  # YAML's .inf too
        return _WORDS.get(node.value.lower() or "null", node.value)
    if node in visited:  # aliases of aliases would grow without bound
        raise InputError(f"line {node.start_mark.line + 1}: write this value out, rather than use an alias")
    visited.add(node)
    if isinstance(node, yaml.SequenceNode):
        return [_free_form(item, visited) for item in node.value]
    return {str(name.value): _free_form(value, visited) for name, value in node.value}
