"""Reads a user's battle file."""

from pathlib import Path
from typing import Any

import yaml

from marlctl_shared.envs.battle.definition import parse_definition
from marlctl_shared.errors import InputError
from marlctl_shared.yaml_files import users_yaml

MAX_FILE_BYTES = 50_000


class _Loader(yaml.BaseLoader):
    """Leaves values as text, for each key's own type to read: 010 is ten, and `yes` is not a count."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise InputError(f"{key.value}: set twice, again on line {key.start_mark.line + 1}")
            seen.add(key.value)
        return mapping

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # aliases of aliases would grow without bound
            raise InputError(f"line {self.line + 1}: write this value out, rather than use an alias")
        return super().compose_node(parent, index)


def read_battle_file(path: Path) -> dict[str, Any]:
    """The file's definition, checked and with its defaults filled in, in the types that JSON has."""
    with users_yaml(path, "battle", MAX_FILE_BYTES) as text:
        fields = yaml.load(text, _Loader)
        if not fields:
            raise InputError("the file is empty; a battle needs allies and enemies")
        return parse_definition(fields).model_dump(mode="json", exclude_none=True)
