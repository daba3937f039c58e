"""A batch of teams made of environments that play one episode at a time and cannot save themselves."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from marlctl_shared import watchdog
from marlctl_shared.envs.base import EnvSpec, TimeStep, blank_time_step


class SingleEnv(Protocol):
    """Its time steps and actions have no team axis."""

    def reset(self, seed: int) -> TimeStep:
        """May be called in mid-episode."""

    def step(self, actions: np.ndarray) -> TimeStep: ...

    def scores(self) -> dict[str, float]: ...

    def close(self) -> None:
        """Called after any error, and must not raise."""


@dataclass
class _Episode:
    env: SingleEnv
    seed: int
    view: TimeStep
    actions: list[np.ndarray] = field(default_factory=list)

    @property
    def place(self) -> tuple[int, int, int]:
        return self.seed, len(self.actions), zlib.crc32(np.ascontiguousarray(self.view.obs).data)

    def step(self, actions: np.ndarray) -> None:
        self.actions.append(actions.copy())
        self.view = self.env.step(actions)
        watchdog.feed()


class Singles:
    """A `TeamEnv`. What it saves of an episode is its seed and its actions.

    Saved episodes stay parked, so loading them here costs nothing. Elsewhere they are replayed or, where the
    environment does not repeat itself, lost.
    """

    def __init__(
        self, make: Callable[[], SingleEnv], spec: EnvSpec, repeats_itself: bool, most_parked: int
    ) -> None:
        self.spec = spec
        self._make, self._repeats_itself, self._most_parked = make, repeats_itself, most_parked
        self._playing: dict[int, _Episode] = {}
        self._parked: dict[tuple[int, ...], _Episode] = {}  # oldest first
        self._idle: list[SingleEnv] = []
        self._needed = 1  # the most that have been in use at once

    def prepare(self) -> None:
        while len(self._playing) + len(self._parked) + len(self._idle) < self._needed:
            self._idle.append(self._make())
            watchdog.feed()

    def reset(self, seeds: np.ndarray) -> TimeStep:
        self._clear(len(seeds))
        return self.restart(np.arange(len(seeds)), seeds)

    def restart(self, teams: np.ndarray, seeds: np.ndarray) -> TimeStep:
        for team, seed in zip(teams.tolist(), seeds.tolist(), strict=True):
            self._start(team, seed)
            self._show(team)
        return self._time_step

    def step(self, actions: np.ndarray) -> TimeStep:
        seen = self._time_step
        seen.reward[:] = 0
        for team in np.flatnonzero(~(seen.terminated | seen.truncated)).tolist():
            with self._closing_on_error(team, self._playing[team].env):
                self._playing[team].step(actions[team])
            self._show(team)
        return seen

    def executed(self, actions: np.ndarray) -> np.ndarray:
        return actions.clip(-1, 1) if self.spec.continuous else actions

    def save(self) -> dict[str, np.ndarray]:
        episodes = [self._playing.pop(team) for team in sorted(self._playing)]
        for episode in episodes:
            if twin := self._parked.pop(episode.place, None):  # the same ticket, played twice
                self._idle.append(twin.env)
            self._parked[episode.place] = episode
        return {
            "places": np.array([episode.place for episode in episodes], np.uint64).view(np.int64),
            "actions": np.array([actions for episode in episodes for actions in episode.actions]),
        }

    def load(self, saved: dict[str, np.ndarray]) -> TimeStep:
        places = [tuple(place) for place in saved["places"].view(np.uint64).tolist()]
        self._clear(len(places))
        self._playing = {
            team: self._parked.pop(place) for team, place in enumerate(places) if place in self._parked
        }
        histories = np.split(saved["actions"], saved["places"][:-1, 1].cumsum())
        for team, (place, history) in enumerate(zip(places, histories, strict=True)):
            if team not in self._playing and self._repeats_itself:
                self._replay(team, place[0], history)
            if team in self._playing and self._playing[team].place == place:
                self._show(team)
            else:
                self._time_step.truncated[team] = True
        return self._time_step

    def scores(self) -> dict[str, np.ndarray]:
        scores = [self._playing[team].env.scores() for team in sorted(self._playing)]
        return {name: np.array([each[name] for each in scores], float) for name in scores[0]}

    def close(self) -> None:
        self._clear(0)
        for env in (*self._idle, *(episode.env for episode in self._parked.values())):
            env.close()
        self._idle, self._parked = [], {}

    def _start(self, team: int, seed: int) -> None:
        if team in self._playing:
            env = self._playing[team].env
        elif self._idle:
            env = self._idle.pop()
        elif self._parked and len(self._parked) + len(self._playing) >= self._most_parked:
            env = self._parked.pop(next(iter(self._parked))).env  # another actor has taken its lane
        else:
            env = self._make()
        with self._closing_on_error(team, env):
            self._playing[team] = _Episode(env, seed, env.reset(seed))
        watchdog.feed()
        self._needed = max(self._needed, len(self._playing) + len(self._parked))

    def _replay(self, team: int, seed: int, history: np.ndarray) -> None:
        self._start(team, seed)
        episode = self._playing[team]
        with self._closing_on_error(team, episode.env):
            for actions in history:
                if not _can_take(episode.view, actions, self.spec):
                    return
                episode.step(actions)

    def _clear(self, teams: int) -> None:
        self._idle += [episode.env for episode in self._playing.values()]
        self._playing, self._time_step = {}, blank_time_step(self.spec, teams)

    def _show(self, team: int) -> None:
        for array, value in zip(self._time_step, self._playing[team].view, strict=True):
            array[team] = value

    @contextmanager
    def _closing_on_error(self, team: int, env: SingleEnv) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit):
            self._playing.pop(team, None)
            env.close()
            raise


def _can_take(view: TimeStep, actions: np.ndarray, spec: EnvSpec) -> bool:
    """False once a replay has strayed from the episode that it follows."""
    if view.terminated or view.truncated:
        return False
    return spec.continuous or bool(view.action_mask[np.arange(spec.n_agents), actions].all())
