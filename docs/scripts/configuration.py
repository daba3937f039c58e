"""Writes the tables of configuration.md from the settings' own definitions."""

import itertools
import sys
from pathlib import Path
from typing import Any

from page import DOCS, fill, table
from pydantic import TypeAdapter

from marlctl.listing import SettingRow, setting_rows


def _limits(row: SettingRow) -> str:
    schema = TypeAdapter(row.field.rebuild_annotation()).json_schema()
    return ", ".join(filter(None, map(_spelt, schema.get("anyOf", [schema]))))


def _spelt(schema: dict[str, Any]) -> str:
    if choices := schema.get("enum") or [schema[key] for key in ("const",) if key in schema]:
        return ", ".join(f"`{choice}`" for choice in choices)
    signs = {"minimum": "≥", "ge": "≥", "exclusiveMinimum": ">", "maximum": "≤", "le": "≤"}
    return " and ".join(f"{sign} {schema[key]:,}" for key, sign in signs.items() if schema.get(key, 1e12) < 1e12)


def tables() -> str:
    parts = []
    for section, rows in itertools.groupby(setting_rows(), lambda row: row.key.rpartition(".")[0]):
        cells = ((f"`{row.key}`", f"`{row.default}`", _limits(row), row.meaning) for row in rows)
        parts += [f"### {section or 'The run'}", table(["Key", "Default", "Limits", "Meaning"], cells)]
    return "\n\n".join(parts)


if __name__ == "__main__":
    fill(Path(sys.argv[1]) if sys.argv[1:] else DOCS / "configuration.md", "settings", tables())
