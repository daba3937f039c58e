"""Commands that only inform, and what must stay quick by not importing torch."""

import subprocess
import sys

import pytest

from commands import succeeds
from launching import DEADLINE_SECONDS
from marlctl.catalog import ALGORITHMS
from marlctl.listing import setting_rows
from marlctl.settings import DEFAULTS
from marlctl_shared.envs.battle.maps import MAP_NAMES


def test_list_names_everything_in_full_on_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = succeeds("list")
    assert {*ALGORITHMS, *MAP_NAMES, *DEFAULTS} <= set(text.split())
    assert "…" not in text


def test_every_setting_is_explained():
    assert [key for key, _, meaning, _ in setting_rows() if not meaning] == []


@pytest.mark.parametrize("command", ["--help", "up --help", "list", "up --map nowhere", "status ."])
def test_quick_answers_import_neither_torch_nor_numba(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "marlctl", *command.split()]
    log = subprocess.run(arguments, capture_output=True, text=True, timeout=DEADLINE_SECONDS).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numba"}
