"""`marlctl list`."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic.fields import FieldInfo
from rich.console import Console
from rich.table import Table

from marlctl.catalog import ALGORITHMS, AUXILIARIES
from marlctl.overrides import DEFAULTS
from marlctl.tasks import DRONE_NAMES, ROBOT_NAMES
from marlctl_shared.config import RunConfig, Settings
from marlctl_shared.envs.battle.maps import MAP_NAMES, load_map


class SettingRow(NamedTuple):
    key: str
    default: str
    meaning: str
    field: FieldInfo


def setting_rows() -> Iterator[SettingRow]:
    for key, default in DEFAULTS.items():
        section, _, name = key.rpartition(".")
        owner: type[Settings] = type(RunConfig.model_fields[section].default) if section else RunConfig
        field = owner.model_fields[name]
        yield SettingRow(key, "null" if default is None else str(default), field.description or "", field)


def print_listing() -> None:
    algorithms = _table("Algorithms (--algo)", "")
    for name, recipe in ALGORITHMS.items():
        algorithms.add_row(name, recipe.about)
    for name, recipe in AUXILIARIES.items():
        algorithms.add_row(f"...+{name}", recipe.about)

    maps = _table("Maps (--map)", "agents", "actions", "observation", "step limit")
    for name in MAP_NAMES:
        spec = load_map(name).spec
        maps.add_row(name, *map(str, (spec.n_agents, spec.n_actions, spec.obs_size, spec.episode_limit)))

    robots = _table("Robots and drones (--env)")
    for name in ROBOT_NAMES + DRONE_NAMES:
        robots.add_row(name)

    settings = _table("Settings (--set)", "default", "(--dry-run shows what a run would use)")
    for row in setting_rows():
        settings.add_row(row.key, row.default, row.meaning)

    console = Console(markup=False, highlight=False)
    for table in (algorithms, maps, robots, settings):
        console.print(table, "")


def _table(*headers: str) -> Table:
    table = Table(*headers, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    return table
