"""Playing a batch of teams: one episode each, or a stretch of steps that runs across episodes."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from marlctl_shared.envs.base import TeamEnv, TimeStep
from marlctl_shared.policies.base import Policy
from marlctl_shared.protocol import Ticket
from marlctl_shared.wire import Arrays, group, prefixed


class Moment(NamedTuple):
    """One time step of some teams. `seen` is valid until the next moment is asked for."""

    seen: TimeStep  # of all teams
    teams: np.ndarray
    decision: Arrays  # of those teams; empty at their final view, where an episode or the ticket ends


class Lane:
    """The teams of one ticket. With what `save` gives, any worker can carry their episodes on."""

    def __init__(self, env: TeamEnv, policy: Policy, ticket: Ticket, saved: Arrays) -> None:
        self._env, self._policy, self._ticket = env, policy, ticket
        self._rng = np.random.default_rng(ticket.seed)
        if saved:
            self._seen = env.load(group("env", saved))
            saved = {name: array.copy() for name, array in saved.items()}
        else:
            self._seen = env.reset(self._seeds(ticket.teams))
            saved = {"returns": np.zeros(ticket.teams), "lengths": np.zeros(ticket.teams, np.int64)}
            saved |= prefixed("memory", policy.blank_memory(ticket.teams))
        self._memory = group("memory", saved)
        self.returns, self.lengths = saved["returns"], saved["lengths"]  # of each team's newest episode
        self.ended: list[tuple[float, int]] = []  # the return and length of each episode that ends here
        if self._seen.truncated.any():  # they could not be recovered
            self._seen = self._restart(np.flatnonzero(self._seen.truncated))

    @torch.inference_mode()
    def play(self, heartbeat: Callable[[], None] = lambda: None) -> Iterator[Moment]:
        ticket, seen, teams = self._ticket, self._seen, np.arange(self._ticket.teams)
        act = self._policy.player(ticket.exploration, self._rng)
        for _ in range(ticket.steps) if ticket.steps else itertools.count():
            decision = act(seen.obs[teams], seen.action_mask[teams], self._memory)
            yield Moment(seen, teams, decision)
            actions = np.zeros((ticket.teams, *decision["actions"].shape[1:]), decision["actions"].dtype)
            actions[teams] = decision["actions"]
            seen = self._env.step(actions)
            self.returns += seen.reward
            self.lengths[teams] += 1
            heartbeat()

            if (is_over := (seen.terminated | seen.truncated)[teams]).any():
                over = teams[is_over]
                yield Moment(seen, over, {})
                self.ended += zip(self.returns[over], self.lengths[over], strict=True)
                if ticket.steps:
                    seen = self._restart(over)
                elif is_over.all():
                    return
                else:
                    teams = teams[~is_over]
                    self._memory = {name: array[~is_over] for name, array in self._memory.items()}
        yield Moment(seen, teams[self.lengths > 0], {})

    def scores(self) -> Arrays:
        """Of each team's newest episode."""
        return {"steps": self.lengths, "return": self.returns, **self._env.scores()}

    def save(self) -> Arrays:
        totals = {"returns": self.returns, "lengths": self.lengths}
        return totals | prefixed("env", self._env.save()) | prefixed("memory", self._memory)

    def _restart(self, teams: np.ndarray) -> TimeStep:
        for array in (self.returns, self.lengths, *self._memory.values()):
            array[teams] = 0
        return self._env.restart(teams, self._seeds(len(teams)))

    def _seeds(self, episodes: int) -> np.ndarray:
        return self._rng.integers(2**64, size=episodes, dtype=np.uint64)
