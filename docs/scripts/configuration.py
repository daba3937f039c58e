"""Writes the tables of configuration.md from the settings' own definitions."""

import itertools
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from marlctl.listing import SettingRow, setting_rows
from page import DOCS, fill, table

_SIGNS = {"minimum": "≥", "ge": "≥", "exclusiveMinimum": ">", "maximum": "≤", "le": "≤"}
_OUT_OF_REACH = 10**12


def _limits(row: SettingRow) -> str:
    schema = TypeAdapter(row.field.rebuild_annotation()).json_schema()
    return ", ".join(filter(None, map(_spelt, schema.get("anyOf", [schema]))))


def _spelt(schema: dict[str, Any]) -> str:
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        return ", ".join(f"`{choice}`" for choice in choices)
    bounds = [(sign, schema[key]) for key, sign in _SIGNS.items() if key in schema]
    return " and ".join(f"{sign} {bound:,}" for sign, bound in bounds if bound < _OUT_OF_REACH)


def tables() -> str:
    parts = []
    for section, rows in itertools.groupby(setting_rows(), lambda row: row.key.rpartition(".")[0]):
        cells = ((f"`{row.key}`", f"`{row.default}`", _limits(row), row.meaning) for row in rows)
        parts += [f"### {section or 'The run'}", table(["Key", "Default", "Limits", "Meaning"], cells)]
    return "\n\n".join(parts)


if __name__ == "__main__":
    fill(Path(sys.argv[1]) if sys.argv[1:] else DOCS / "configuration.md", "settings", tables())
