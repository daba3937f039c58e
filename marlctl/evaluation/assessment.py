"""What `marlctl eval` does: greedy episodes of a trained policy, and their means with 95% intervals."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from scipy import stats

from marlctl import tasks
from marlctl.intervals import estimate
from marlctl.numerals import plural
from marlctl.playing.playback import greedy_lane
from marlctl.playing.trained import Trained
from marlctl_learner.policy_file import check_interface
from marlctl_shared.envs import make_team_env
from marlctl_shared.envs.base import TeamEnv
from marlctl_shared.envs.labels import conditions
from marlctl_shared.envs.sc2.host_process import GameError
from marlctl_shared.errors import RunError
from marlctl_shared.scores import SCORES, SHARES, by_key
from marlctl_shared.seeds import Stream, derive_seed
from marlctl_shared.wire import Arrays

_EPISODES, _OTHER_EPISODES = {"embedded": 1000, "drones": 1}, 100
"""By default. Nothing in the drones' tasks is random."""
_TEAMS_AT_ONCE = {"embedded": 256, "mujoco": 128, "drones": 8, "pettingzoo": 32, "aviary": 4}
_GAME_ATTEMPTS = 5


def assess(trained: Trained, episodes: int | None, seed: int) -> dict[str, Any]:
    config = trained.config
    episodes = episodes or _EPISODES.get(config.env.engine, _OTHER_EPISODES)
    torch.set_num_threads(1)  # as in the evaluator
    console = Console(file=sys.stderr)
    bar = Progress(console=console, transient=True, redirect_stdout=False, disable=not sys.stderr.isatty())
    with redirect_stdout(sys.stderr), bar:  # what an environment prints must not spoil the JSON
        task = bar.add_task("Playing", total=episodes)
        scores = play(trained, episodes, seed, lambda played: bar.advance(task, played))
    named = by_key(scores)
    return {
        "algo": config.algo,
        "task": config.env.task,
        "engine": config.env.engine,
        "conditions": conditions(config.env),
        "env_steps": trained.env_steps,
        "seed": seed,
        "episodes": episodes,
        **{name: float(values.mean()) for name, values in named.items()},
        "intervals": {name: interval(name, values) for name, values in named.items()},
    }


def play(trained: Trained, episodes: int, seed: int, on_progress: Callable[[int], None]) -> Arrays:
    """Each episode's scores. The first episodes are the same however many follow."""
    settings, policy = trained.config.env, trained.policy
    tasks.check_installed(settings)
    with closing(make_team_env(settings, evaluation=True)) as env:
        check_interface(policy.spec, env.spec, settings.task, "this run")
        batches = []
        at_once = _TEAMS_AT_ONCE.get(settings.engine, 1)
        for part, first in enumerate(range(0, episodes, at_once)):
            teams = min(at_once, episodes - first)
            batches.append(_play_batch(trained, env, derive_seed(seed, Stream.ASSESSMENT, part), teams))
            on_progress(teams)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def interval(name: str, values: np.ndarray) -> list[float] | None:
    """Wilson's for wins, which holds at 0% and 100% too, and Student's t for the rest."""
    if name == "win_rate":
        wins = stats.binomtest(int(values.sum()), len(values))
        return list(map(float, wins.proportion_ci(method="wilson")))
    if len(values) < 2:
        return None
    mean, half_width = estimate(values)
    ends = np.array([mean - half_width, mean + half_width])
    return (ends.clip(0, 1) if name in SHARES else ends).tolist()


def as_text(result: dict[str, Any]) -> str:
    episodes = plural(result["episodes"], "greedy episode")
    lines = [
        f"{result['algo']} on {result['task']} | engine: {' | '.join(result['conditions'])}",
        f"The policy after {result['env_steps']:,} steps, in {episodes} with seed {result['seed']}:",
        f"{'mean':>22}   95% interval",
    ]
    for name, _, label, is_share in SCORES.values():
        if name in result:
            style = ".1%" if is_share else ",.2f"
            ends = " to ".join(format(end, style) for end in result["intervals"][name] or ())
            lines.append(f"  {label:<10}{result[name]:>10{style}}   {ends or 'needs two episodes'}")
    return "\n".join(lines)


def _play_batch(trained: Trained, env: TeamEnv, seed: int, teams: int) -> Arrays:
    for _ in range(_GAME_ATTEMPTS):
        try:
            lane = greedy_lane(trained, env, seed, teams)
            deque(lane.play(), maxlen=0)
        except GameError as error:  # the next reset launches another
            cause = error
        else:
            return lane.scores()
    raise RunError(f"an episode failed {_GAME_ATTEMPTS} times: {cause}")
