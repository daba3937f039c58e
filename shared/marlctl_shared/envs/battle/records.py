"""The records that the kernels work on. Here times are in game loops and rates per game loop.

Structured arrays keep a kernel's arguments few, and each argument costs time on every call.
"""

from typing import Any

import numpy as np

Record = Any  # one element of a structured array; inside a kernel its fields are attributes

LOOPS_PER_SECOND = 16
LOOPS_PER_STEP = 8
MAP_SIZE = 32
N_CELLS = MAP_SIZE * MAP_SIZE
PLAYABLE_MIN, PLAYABLE_MAX = 2, MAP_SIZE - 2
MAX_UNITS = 128
WORD_BITS = 64
N_DRAWN_KINDS = 3
NOBODY = -1

PLANES = {"ground": 1, "air": 2}
GROUND = PLANES["ground"]
ATTRIBUTES = {"light": 1, "armored": 2, "biological": 4}
BIOLOGICAL = ATTRIBUTES["biological"]

# A unit's stance decides who gives way in a collision.
IDLE, MOVING, ENGAGED = range(3)
ONGOING, WON, LOST, DRAWN, TIMED_OUT = range(5)
PIT, LOW, RAMP, HIGH = range(4)
ENEMY_ORDERS = {"attack_move": 0, "hunt": 1, "nearest": 2, "hold": 3}
ATTACK_MOVE, HUNT, NEAREST, _ = ENEMY_ORDERS.values()

# The first four are in the order of SMAC's move actions.
DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
STRAIGHT = -1


def _fields(dtype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, dtype) for name in names.split()]


# Each unit carries its type's numbers, so the battles of a batch need not field the same types.
UNIT = np.dtype(
    [
        *_fields(float, "x y health shield energy cooldown pace"),
        *_fields(float, "dx dy shove_x shove_y"),  # this loop's own stride, and what collisions add to it
        ("sweep", float),  # how far from its centre it could touch another before the next plan
        *_fields(float, "heading_x heading_y"),
        *_fields(float, "goal_x goal_y"),  # of the move or attack-move order
        *_fields(float, "leash_x leash_y"),  # where the current chase began
        *_fields(float, "aim_x aim_y splash_x splash_y"),  # centre and direction of the last shot's splash
        *_fields(float, "max_health max_shield armor health_regen radius clearance speed acceleration"),
        *_fields(float, "range scan_range range_slop damage bonus period missile_speed close_range"),
        *_fields(float, "splash_half_length splash_half_width blast_radius"),
        *_fields(float, "cooldown_scale sight_range shoot_range"),
        *_fields(float, "seen_x seen_y turn"),  # see sighting.py
        *_fields(float, "heal_rate energy_per_health max_energy energy_regen auto_min_energy"),
        *_fields(int, "target victim"),  # whom it is after, and whom its last shot is bound for
        *_fields(np.int32, "windup hits_left hit_countdown"),
        *_fields(np.int32, "shield_regen_at next_call_at walks_at"),
        *_fields(np.int32, "damage_point backswing close_damage_point hits hit_delay hit_interval"),
        *_fields(np.int8, "swerve type_bit name_rank spotter n_hidden"),
        *_fields(np.uint8, "stance level planes target_planes attributes bonus_against"),
        *_fields(np.bool_, "alive is_enemy has_goal channelled"),
        ("is_ordered", np.bool_),  # an enemy that was told to attack its target, and so keeps it
        ("n_blockers", np.uint8),
        ("blockers", np.uint8, (MAX_UNITS,)),
    ],
    align=True,
)

# One side of a battle as of the last observation.
TALLY = np.dtype([("vitality", float), ("alive", int), ("armed", int)], align=True)

BATTLE = np.dtype(
    [
        ("rng", np.uint64),
        *_fields(int, "loop steps outcome"),
        ("reward_scale", float),
        *_fields(TALLY, "allies enemies"),
    ],
    align=True,
)

REWARD = np.dtype(
    [
        *_fields(float, "damage death_value win defeat negative_scale"),
        *_fields(float, "scale_rate bonuses"),  # the best return, and what it holds besides damage
        *_fields(np.bool_, "only_positive is_scaled"),
    ],
    align=True,
)

# What the battles of a batch have in common.
WORLD = np.dtype(
    [
        *_fields(int, "n_agents episode_limit loops_per_step ally_vitals enemy_vitals enemy_order"),
        *_fields(float, "attack_x attack_y attack_spread"),
        ("chances", float, (N_DRAWN_KINDS,)),
        *_fields(np.bool_, "ally_shields enemy_shields allies_have_healer has_bombers is_smacv2"),
        ("reward", REWARD),
        ("levels", np.uint8, (N_CELLS,)),
        ("walls", np.uint8, (N_CELLS,)),  # bit d: a ground unit cannot step in DIRECTIONS[d]
        ("pits", np.uint8, (N_CELLS,)),  # the same for a unit that climbs cliffs
        ("detours", np.int8, (N_CELLS, N_CELLS)),  # [goal, cell]: an index of DIRECTIONS, or STRAIGHT
        # Scratch space for the battle being stepped.
        ("spare", UNIT, (1,)),
        ("lanes", np.uint64, (MAX_UNITS // WORD_BITS, 2 * MAP_SIZE)),  # a bit a unit: columns, then rows
        ("n_pairs", int),  # of units that are near each other
        *_fields((np.uint8, MAX_UNITS * MAX_UNITS // 2), "firsts seconds"),
        ("overlaps", np.uint16, (MAX_UNITS * MAX_UNITS // 2,)),  # those of the pairs that touch
    ],
    align=True,
)
