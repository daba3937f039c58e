"""The battles on offer, as plain data. The command line imports this, so it must not need numba."""

from dataclasses import dataclass
from typing import Any

from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.envs.battle.data_files import read_data
from marlctl_shared.envs.battle.definition import EnemyOrder, Group, Point, parse_definition
from marlctl_shared.envs.battle.terrain import terrain_rows
from marlctl_shared.envs.battle.unit_types import UnitType, unit_type
from marlctl_shared.errors import InputError, unknown_name

_SCENARIOS = {
    f"{race}_{n_allies}_vs_{n_enemies}": (chances, n_allies, n_enemies)
    for race, chances in read_data("scenarios")["races"].items()
    for n_allies, n_enemies in read_data("scenarios")["sizes"]
}
MAP_NAMES: tuple[str, ...] = (*read_data("maps"), *_SCENARIOS)

# SMAC's actions: no-op, stop, four moves, then one per target.
NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6
N_MOVES = FIRST_TARGET - FIRST_MOVE


@dataclass(frozen=True)
class Army:
    size: int
    kinds: tuple[UnitType, ...]  # the types that it can field
    type_bits: tuple[str, ...]  # the order of its one-hot, if it has one
    groups: tuple[Group, ...] = ()  # in the order of creation; none if each episode draws its own

    @property
    def has_shields(self) -> bool:
        return any(kind.max_shield > 0 for kind in self.kinds)

    @property
    def has_healer(self) -> bool:
        return any(kind.healer for kind in self.kinds)

    @property
    def n_vitals(self) -> int:
        """How many features give a unit's health, shield and type."""
        return 1 + self.has_shields + len(self.type_bits)


@dataclass(frozen=True)
class BattleMap:
    name: str
    terrain: tuple[str, ...]  # rows of cells, north first
    episode_limit: int
    allies: Army
    enemies: Army
    enemy_order: EnemyOrder
    attack_point: Point = (0, 0)
    attack_spread: float = 0  # how far east or west of that point an episode's own may lie
    chances: tuple[float, ...] = ()  # of each of the kinds, where teams are drawn

    @property
    def is_smacv2(self) -> bool:
        return bool(self.chances)

    @property
    def spec(self) -> EnvSpec:
        n_agents, n_enemies = self.allies.size, self.enemies.size
        ally, enemy = self.allies.n_vitals, self.enemies.n_vitals
        own = ally + 2 * self.is_smacv2
        n_actions = FIRST_TARGET + max(n_enemies, n_agents * self.allies.has_healer)
        return EnvSpec(
            n_agents=n_agents,
            obs_size=N_MOVES + n_enemies * (4 + enemy) + (n_agents - 1) * (4 + ally) + own,
            state_size=n_agents * (3 + ally) + n_enemies * (2 + enemy) + n_agents * n_actions,
            n_actions=n_actions,
            episode_limit=self.episode_limit,
        )


def load_map(name: str, definition: dict[str, Any] | None = None) -> BattleMap:
    """A built-in map or, given a definition such as `read_battle_file` returns, a user's own."""
    if definition is not None:
        return _fixed_map(name, definition)
    if name not in MAP_NAMES:
        raise unknown_name("map", name, MAP_NAMES)
    return _scenario(name) if name in _SCENARIOS else _fixed_map(name, read_data("maps")[name])


def _fixed_map(name: str, fields: dict[str, Any]) -> BattleMap:
    try:
        battle = parse_definition(fields)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return BattleMap(
        name=name,
        terrain=terrain_rows(battle.terrain),
        episode_limit=battle.episode_limit,
        allies=_army(battle.allies, battle.type_bits),
        enemies=_army(battle.enemies, battle.enemy_type_bits or battle.type_bits),
        enemy_order=battle.enemy_order,
        attack_point=battle.attack_point or battle.allies[0].at,
        attack_spread=battle.attack_spread,
    )


def _army(groups: list[Group], type_bits: list[str]) -> Army:
    kinds = tuple(map(unit_type, dict.fromkeys(group.type for group in groups)))
    return Army(sum(group.count for group in groups), kinds, tuple(type_bits), tuple(groups))


def _scenario(name: str) -> BattleMap:
    chances, n_allies, n_enemies = _SCENARIOS[name]
    kinds, common = tuple(map(unit_type, chances)), read_data("scenarios")
    return BattleMap(
        name=name,
        terrain=terrain_rows(common["terrain"]),
        episode_limit=common["episode_limit"],
        allies=Army(n_allies, kinds, tuple(chances)),
        enemies=Army(n_enemies, kinds, tuple(chances)),
        enemy_order="nearest",
        chances=tuple(chances.values()),
    )
