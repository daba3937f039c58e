import json
from pathlib import Path

import numpy as np
import pytest

from battle.staging import position, random_actions, type_names
from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.envs.battle.battle_file import read_battle_file
from marlctl_shared.envs.battle.env import BattleEnv
from marlctl_shared.envs.battle.maps import load_map
from marlctl_shared.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_battle.yaml"
MARINES = """
terrain: strip
episode_limit: 60
allies: [{type: marine, count: 3, at: [9, 16]}]
enemies: [{type: marine, count: 3, at: [23, 16]}]
"""
ROOM = ["#" * 32] * 14 + ["#" * 14 + "...." + "#" * 14] * 4 + ["#" * 32] * 14


def drawing(rows):
    return "|" + "".join(f"\n  {row}" for row in rows)


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        path = tmp_path / "mine.yaml"
        path.write_bytes(text.encode(encoding))
        return read_battle_file(path)

    return write_and_read


def play(env, n_steps):
    step, rng = env.reset(np.arange(4, dtype=np.uint64)), np.random.default_rng(0)
    for _ in range(n_steps):
        step = env.step(random_actions(step.action_mask, rng))
    return step


def test_a_file_that_describes_3m_plays_as_3m(read):
    mine, built_in = play(BattleEnv("mine", "smac", read(MARINES)), 12), play(BattleEnv("3m", "smac"), 12)
    np.testing.assert_array_equal(mine.state, built_in.state)


def test_the_example_survives_json_and_plays_to_its_end():
    definition = read_battle_file(EXAMPLE)
    assert json.loads(json.dumps(definition)) == definition
    env = BattleEnv("mine", "smac", definition)
    assert env.spec == EnvSpec(n_agents=7, obs_size=190, state_size=285, n_actions=18, episode_limit=120)
    assert play(env, 120).terminated.all()
    assert type_names(env.units[0, :7]) == ["marauder"] * 2 + ["marine"] * 4 + ["medivac"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(read, encoding):
    text = EXAMPLE.read_text().replace("octagon", drawing(load_map("2m_vs_1z").terrain))
    assert read(text.replace("\n", "\r\n"), encoding) == read(text)


def test_a_medivac_can_heal_allies_beyond_the_number_of_enemies(read):
    text = MARINES.replace("count: 3, at: [9, 16]}", "count: 5, at: [9, 16]}, {type: medivac, at: [9, 16]}")
    step = play(BattleEnv("mine", "smac", read(text)), 0)
    assert step.action_mask[0, 5, 6:].tolist() == [True] * 5 + [False]


def test_an_army_starts_on_open_ground_even_in_a_small_room(read):
    text = MARINES.replace("strip", drawing(ROOM)).replace("count: 3", "count: 8")
    env = BattleEnv("mine", "smac", read(text.replace("[9, 16]", "[14, 14]").replace("[23, 16]", "[17, 17]")))
    play(env, 0)
    spots = np.array([position(unit) for unit in env.units[0]])
    assert spots.min() > 14.3 and spots.max() < 17.7
    assert len(np.unique(spots, axis=0)) == 16


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("marine", "marnie", r"allies\[0\].type: unknown unit 'marnie'. Did you mean marine"),
        ("[23, 16]", "[23, 4]", r"enemies\[0\].at: \(23, 4\) is inside a wall"),
        ("[23, 16]", "[40, 16]", r"enemies\[0\].at: \(40, 16\) is outside the playable area"),
        ("[23, 16]", "[nan, 16]", r"enemies\[0\].at\[0\]: should be a finite number"),
        ("[23, 16]", "23, 16", r"enemies\[0\]: unknown key '16'"),
        ("[23, 16]", "[23]", r"enemies\[0\].at: expected \[x, y\]"),
        (", at: [9, 16]", "", r"allies\[0\].at: missing"),
        ("count: 3", "count: 65", "allies: 65 units, but a side may have 64 at most"),
        ("count: 3", "count: 0", r"allies\[0\].count: should be greater than or equal to 1"),
        ("count: 3", "count: yes", r"allies\[0\].count: should be a valid integer"),
        ("count: 3", "count: 3, count: 4", "count: set twice, again on line 4"),
        ("marine", "medivac", "allies: a side needs a unit with a weapon"),
        ("episode_limit", "episode_limt", "unknown key 'episode_limt'. Did you mean episode_limit"),
        ("60", "60\nenemy_order: charge", "enemy_order: should be 'attack_move'"),
        ("60", "60\nenemy_order: hold\nattack_point: [9, 9]", "attack_point: only for enemy_order"),
        ("60", "60\nenemy_type_bits: [zealot]", "enemy_type_bits: must be"),
        ("60", "&a 60\nattack_spread: *a", "line 4: write this value out"),
        ("strip", "stirp", "terrain: unknown terrain 'stirp'. Did you mean strip"),
        ("strip", drawing(ROOM[1:]), "terrain: a drawing has 32 rows, not 31"),
        ("strip", drawing(["#" * 31 + "x", *ROOM[1:]]), "terrain: row 1 must be 32 of"),
        ("strip", drawing(["." * 32, *ROOM[1:]]), "terrain: row 1: the outer 2 cells"),
        ("strip", "[strip", "line 2"),
        (MARINES, "# nothing\n", "the file is empty"),
        (MARINES, "- 3m", "expected `key: value` pairs"),
        (MARINES, "[" * 2000, "nested too deeply"),
        (MARINES, "#" * 60_000, "50,000 bytes at most"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_files_are_refused_with_the_file_the_key_and_the_reason(read, old, new, message):
    with pytest.raises(InputError, match=rf"(?s)mine\.yaml: .*{message}"):
        read(MARINES.replace(old, new))


def test_a_missing_file_and_an_edited_definition_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*gone\.yaml"):
        read_battle_file(tmp_path / "gone.yaml")
    with pytest.raises(InputError, match="mine: enemies: missing"):
        load_map("mine", {"allies": [{"type": "marine", "at": [9, 9]}]})
