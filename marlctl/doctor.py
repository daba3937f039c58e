"""`marlctl doctor`: what this machine has, and what to do about the rest. It changes nothing."""

import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from typing import Literal, NamedTuple

from marlctl_shared.envs.battle.maps import MAP_NAMES
from marlctl_shared.envs.labels import ENGINE_NAMES
from marlctl_shared.envs.sc2 import installation
from marlctl_shared.envs.sc2.benchmarks import package_of
from marlctl_shared.errors import InputError
from marlctl_shared.extras import install_advice

_BENCHMARKS = {"smac": "SMAC", "smacv2": "SMACv2"}
_TASKS = {
    "smac": [task for task in MAP_NAMES if package_of(task) == "smac"],
    "smacv2": ["protoss_5_vs_5"],  # it stands for every scenario, since they share one map file
}
_VERSIONS = {"Base75689": "4.10, as in most papers", "Base69232": "4.6.2, as in the SMAC paper"}
_MAP_DOWNLOADS = {
    "smac": "https://github.com/oxwhirl/smac/releases/download/v0.1-beta1/SMAC_Maps.zip",
    "smacv2": "SMAC_Maps.zip from https://github.com/oxwhirl/smacv2/releases/tag/maps",
}
_LINUX_DOWNLOAD = "http://blzdistsc2-a.akamaihd.net/Linux/SC2.4.10.zip"
_LICENCE_PAGE = "https://github.com/Blizzard/s2client-proto#downloads"
_IMPORT_SECONDS = 120


class Finding(NamedTuple):
    subject: str
    state: Literal["ok", "absent", "problem"]
    detail: str
    remedy: str = ""


def print_findings() -> int:
    """Returns the exit status: 1 if something is broken or half installed, and 0 if it is merely absent."""
    findings = [*_training(), *_starcraft()]
    for finding in findings:
        print(f"{finding.state:<8} {finding.subject:<13} {finding.detail}")
    print()
    for package, benchmark in _BENCHMARKS.items():
        print(f"--engine auto on {benchmark}: {_automatic_choice(_TASKS[package][0])}")

    needed = dict.fromkeys(finding.remedy for finding in findings if finding.state == "problem")
    optional = {finding.remedy: None for finding in findings if finding.remedy not in ("", *needed)}
    for title, remedies in (("To do next:", needed), ("Optional:", optional)):
        if remedies:
            print(f"\n{title}")
        for number, remedy in enumerate(remedies, 1):
            print(f"  {number}. {remedy}")
    if not needed:
        print("\nReady. Try: marlctl up --algo qicm --map 3m")
    return 1 if needed else 0


def _training() -> Iterator[Finding]:
    yield Finding("Python", "ok", f"{platform.python_version()} ({sys.executable})")
    try:
        import torch
    except (ImportError, OSError) as error:
        yield Finding("torch", "problem", str(error), "Run: pip install --force-reinstall torch")
    else:
        yield Finding("torch", "ok", torch.__version__)
        if torch.cuda.is_available():
            yield Finding("GPU", "ok", torch.cuda.get_device_name())
        else:
            cause = "no CUDA GPU was found" if torch.version.cuda else "this torch was built without CUDA"
            yield Finding("GPU", "absent", f"{cause}, so the learner uses the CPU")
    if find_spec("mujoco") and find_spec("gymnasium_robotics"):
        yield Finding("MuJoCo", "ok", _version("mujoco") or "installed")
    else:
        yield Finding("MuJoCo", "absent", "only the robots need it", install_advice("mujoco"))
    if find_spec("pybullet"):
        yield Finding("pybullet", "ok", _version("pybullet") or "installed")
    else:
        yield Finding("pybullet", "absent", "only the drones need it", install_advice("drones"))


def _starcraft() -> Iterator[Finding]:
    has_package = any(map(installation.is_installed, _BENCHMARKS))
    is_wanted = has_package or bool(installation.find_game() or os.environ.get("SC2PATH"))
    for finding in (_game(), *map(_maps, _BENCHMARKS), *map(_package, _BENCHMARKS), _protobuf(has_package)):
        yield finding._replace(state="absent") if finding.state == "problem" and not is_wanted else finding


def _game() -> Finding:
    folder, game, problem = installation.game_folder(), installation.find_game(), installation.game_problem()
    if game and problem:
        return Finding("StarCraft II", "problem", problem, f"Run: chmod +x {shlex.quote(str(game))}")
    if game:
        build = game.relative_to(folder).parts[1]
        version = _VERSIONS.get(build, "most papers use 4.10, and results differ between versions")
        return Finding("StarCraft II", "ok", f"{build} ({version}) in {folder}")
    if sys.platform == "darwin":
        remedy = "Install StarCraft II from Battle.net, which asks you to accept Blizzard's licence."
    else:
        remedy = (
            f"Download StarCraft II from {_LINUX_DOWNLOAD} and unzip it in your home folder. Typing its "
            f"password accepts Blizzard's licence, so read that first; both are at {_LICENCE_PAGE}."
        )
    remedy += " If the game is anywhere else, set SC2PATH to the folder that holds Versions."
    return Finding("StarCraft II", "problem", str(problem), remedy)


def _maps(package: str) -> Finding:
    subject = f"{_BENCHMARKS[package]} maps"
    paths = list(dict.fromkeys(map(installation.map_path, _TASKS[package])))
    missing = [path.name for path in paths if not path.is_file()]
    detail = f"{len(paths) - len(missing)} of {len(paths)} in {paths[0].parent}"
    if not missing:
        return Finding(subject, "ok", detail)
    detail += f"; missing {', '.join(missing[:3])}{' and more' if missing[3:] else ''}"
    remedy = f"Download {_MAP_DOWNLOADS[package]} and put its .SC2Map files in {paths[0].parent}"
    return Finding(subject, "problem", detail, remedy)


def _package(package: str) -> Finding:
    remedy = install_advice("sc2")
    if installation.is_smac3(package):
        remedy = f"Run `pip uninstall smac`, or use another virtual environment if you need SMAC3. {remedy}"
    if problem := installation.package_problem(package) or _import_problem(package):
        return Finding(package, "problem", problem, remedy)
    return Finding(package, "ok", _version(package) or "installed")


def _import_problem(package: str) -> str | None:
    """Each in a process of its own, as in a run."""
    command = [sys.executable, "-c", f"import {package}.env"]
    try:
        attempt = subprocess.run(command, capture_output=True, text=True, timeout=_IMPORT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"importing it took more than {_IMPORT_SECONDS} s"
    if attempt.returncode == 0:
        return None
    errors = [line for line in attempt.stderr.splitlines() if "Error: " in line and not line.startswith(" ")]
    return f"it cannot be imported: {errors[-1] if errors else f'exit status {attempt.returncode}'}"


def _protobuf(is_needed: bool) -> Finding:
    version = _version("protobuf")
    if version and [int(part) for part in version.split(".")[:2]] < [3, 21]:
        return Finding("protobuf", "ok", version)
    detail = f"{version or 'not installed'}; smac and smacv2 need a version below 3.21"
    if is_needed:
        return Finding("protobuf", "problem", detail, "Run: pip install 'protobuf<3.21'")
    return Finding("protobuf", "absent", f"{detail}, which the sc2 extra brings")


def _automatic_choice(task: str) -> str:
    try:
        return ENGINE_NAMES[installation.choose_engine(task)]
    except InputError:
        return "refuses to choose. Finish the install, or use --engine embedded."


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
