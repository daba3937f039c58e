import subprocess
import sys

import pytest

from marlctl_shared.envs.mujoco.scenarios import SCENARIOS, parse_scenario
from marlctl_shared.errors import InputError


def test_listed_names_are_found_in_any_letter_case():
    assert tuple(parse_scenario(name.swapcase()).name for name in SCENARIOS) == SCENARIOS


def test_the_bar_is_another_spelling_of_the_plus():
    assert parse_scenario("Humanoid-9|8").name == "Humanoid-9+8"


@pytest.mark.parametrize(("name", "segments"), [("ManySegmentSwimmer-25x2", 50), ("ManySegmentAnt-2x1", 2)])
def test_segmented_robots_take_any_split_within_their_limits(name, segments):
    assert parse_scenario(name).segments == segments


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("HalfCheeta-6x1", "unknown robot 'HalfCheeta'. Did you mean HalfCheetah"),
        ("", "Choose from Ant, HalfCheetah"),
        (
            "HalfCheetah-3x2",
            "unknown split '3x2' of HalfCheetah. Choose from HalfCheetah-2x3, HalfCheetah-6x1",
        ),
        ("hopper", "Hopper needs a split. Choose from Hopper-3x1"),
        ("ManySegmentSwimmer-1x1", "2 to 50 segments"),
        ("ManySegmentSwimmer-0x4", "2 to 50 segments"),
        ("ManySegmentAnt-7x3", "2 to 20 segments"),
        ("ManySegmentAnt-2x3d", "any NxM"),
    ],
)
def test_bad_names_are_answered_with_good_ones(name, message):
    with pytest.raises(InputError, match=message):
        parse_scenario(name)


def test_without_the_extra_names_work_and_robots_say_what_to_install():
    script = """
import sys
sys.modules["mujoco"] = sys.modules["gymnasium"] = None
from marlctl_shared.envs.mujoco.scenarios import parse_scenario
print(parse_scenario("ant-8x1").name)
import marlctl_shared.envs.mujoco.env
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "Ant-8x1\n"
    assert "InputError: a robot needs the mujoco extra" in result.stderr
