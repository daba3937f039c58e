import subprocess
import sys

import pytest

from marlctl import doctor
from marlctl_shared.envs.sc2.installation import choose_engine, find_game, require
from marlctl_shared.errors import InputError

BOTH_WAYS_OUT = r".*marlctl doctor.*--engine embedded"


@pytest.fixture
def report(capsys, monkeypatch):
    def run(protobuf="3.20.3"):
        monkeypatch.setattr(doctor, "_version", {"protobuf": protobuf}.get)
        return doctor.print_findings(), capsys.readouterr().out

    return run


def test_auto_takes_the_simulator_without_an_install_even_beside_smac3(machine):
    assert choose_engine("3m") == "embedded"
    machine.add_smac3()
    assert choose_engine("3m") == "embedded"


def test_auto_asks_for_the_tasks_own_package(machine):
    machine.add_game().add_packages("smac")
    assert choose_engine("3m") == "sc2"
    with pytest.raises(InputError, match=f"the smacv2 package is not installed{BOTH_WAYS_OUT}"):
        choose_engine("zerg_10_vs_11")


def test_auto_refuses_a_package_without_the_game(machine):
    machine.add_packages("smac")
    with pytest.raises(InputError, match=f"the game is not in{BOTH_WAYS_OUT}"):
        choose_engine("3m")


def test_auto_refuses_an_sc2path_that_leads_nowhere(machine, monkeypatch):
    monkeypatch.setenv("SC2PATH", str(machine.folder))
    with pytest.raises(InputError, match=f"SC2PATH is .* holds no game{BOTH_WAYS_OUT}"):
        choose_engine("3m")


def test_require_names_smac3(machine):
    machine.add_game().add_maps().add_smac3()
    with pytest.raises(InputError, match=f"SMAC3{BOTH_WAYS_OUT}"):
        require("3m")


@pytest.mark.parametrize(("task", "file"), [("3m", "3m.SC2Map"), ("terran_5_vs_5", "32x32_flat.SC2Map")])
def test_require_names_the_missing_map(installed, task, file):
    require(task)
    (installed.folder / "Maps" / "SMAC_Maps" / file).unlink()
    with pytest.raises(InputError, match=f"SMAC_Maps/{file} is missing{BOTH_WAYS_OUT}"):
        require(task)


def test_the_newest_build_is_the_game(machine):
    machine.add_game("Base100000").add_game("Base75689").add_game("Base-copy")
    assert "Base100000" in find_game().parts


def test_choosing_imports_nothing_slow(installed):
    program = (
        "import sys; from marlctl_shared.envs.sc2.installation import choose_engine;"
        "print(choose_engine('3m'), *sys.modules.keys() & {'smac', 'smacv2', 'numba', 'torch'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "sc2\n"


def test_doctor_finds_no_starcraft_healthy(machine, report):
    machine.add_smac3()
    status, text = report(protobuf="6.33.0")
    assert status == 0 and "To do next" not in text
    assert "--engine auto on SMAC: embedded simulator" in text
    assert "Blizzard's licence" in text and "pip uninstall smac" in text


def test_doctor_passes_a_whole_install(installed, report):
    status, text = report()
    assert status == 0
    assert "Base75689 (4.10" in text and "--engine auto on SMACv2: StarCraft II" in text


def test_doctor_gives_a_remedy_for_each_problem(machine, report):
    machine.add_game().add_packages("smac").executable.chmod(0o644)
    (machine.packages / "smac" / "env.py").write_text("raise TypeError('descriptors are out of date')")
    status, text = report(protobuf="4.25.1")
    findings, _, remedies = text.partition("To do next:")
    assert status == 1
    assert "cannot be imported: TypeError: descriptors" in findings and "SMACv2: refuses" in findings
    for remedy in ("chmod +x", "SMAC_Maps.zip", "pip install '.[sc2]'", "pip install 'protobuf<3.21'"):
        assert remedy in remedies
