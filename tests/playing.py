"""Real experience for an algorithm, from the actor and the hub's feed, without the protocol between them."""

from dataclasses import replace

import numpy as np

from marlctl_actor.actor import Actor
from marlctl_learner.algorithms import make_algorithm
from marlctl_learner.algorithms.base import Lesson
from marlctl_learner.schedule import Position, training_tickets
from marlctl_replay.feeds import make_feed
from marlctl_shared.envs import make_team_env
from marlctl_shared.experience import Batch, Episodes
from marlctl_shared.lane import Lane
from marlctl_shared.metrics import Exporter
from marlctl_shared.wire import group
from samples import make_config

BATTLE, ROBOT, UNEQUAL_ROBOT = "3m", "mujoco:Hopper-3x1", "mujoco:Humanoid-9+8"
ON_POLICY = ["mat", "mat-dec", "mappo", "happo"]
_SMALL = {
    True: {"rollout__envs": 4, "rollout__steps": 45, "ppo__epochs": 1, "ppo__minibatches": 1},
    False: {"replay__batch_episodes": 8, "replay__episodes": 16},
}


class Training:
    def __init__(self, algo, task=BATTLE, env=None, **changes):
        small = {} if algo.startswith("coma") else _SMALL[algo.partition("+")[0] in ON_POLICY]
        self.config = make_config(algo=algo, env__task=task, **small | changes)
        self.env = env or make_team_env(self.config.env)
        self.algorithm, self._feed = (
            make_algorithm(self.config, self.env.spec),
            make_feed(self.config, self.env.spec),
        )
        self._actor = Actor(None, Exporter(Actor.role))
        self._actor.config, self._actor.env = self.config, self.env
        self._rounds, self.saved = 0, {}

    def play(self, **changes):
        """The next round's result."""
        ticket = replace(training_tickets(self.config, Position(rounds=self._rounds))[-1], **changes)
        lane = Lane(self.env, self.algorithm.policy, ticket, self.saved)
        result = self._actor.collect(lane, lane.play())
        self._rounds, self.saved = self._rounds + 1, group("lane", result)
        return result

    def lesson(self):
        result, rng = self.play(), np.random.default_rng(self._rounds)
        arrays = self._feed.next_batch([Episodes(result["steps"], group("fields", result))], 0, rng)
        arrays = self._feed.deliver(arrays, mirrored=False)
        batch, newest = (
            Batch.from_arrays(group(name, arrays) or group("batch", arrays)) for name in ("batch", "newest")
        )
        return Lesson(batch, newest, env_steps=int(result["steps"].sum()), episodes=0, rng=rng)

    def update(self):
        return self.algorithm.update(self.lesson()).metrics
