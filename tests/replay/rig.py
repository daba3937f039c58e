"""A hub with a stand-in for the learner and the workers, moved one request at a time."""

from dataclasses import asdict

import numpy as np

from marlctl_learner.schedule import Position, open_evaluations, training_tickets
from marlctl_replay.hub import Hub
from marlctl_shared.envs import env_spec
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import Ask, Reply, Role, Ticket
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.wire import Message, prefixed
from samples import joined, make_config, random_episode

SETTINGS = {
    "collection__episodes_per_round": 2,
    "collection__episodes_per_ticket": 1,
    "replay__episodes": 8,
    "replay__batch_episodes": 4,
    "replay__alpha": 1.0,
    "replay__beta_anneal_steps": 50,
}


def made_up_priorities(batch):
    return 1 + (batch["numbers"] * 7 + batch["round/steps"].sum()) % 5.0


class Rig:
    """The weights of version v are the number v."""

    def __init__(self, folder, **changes):
        self._run_folder = RunFolder(folder)
        self.folder, self.config = self._run_folder.checkpoints, make_config(**SETTINGS | changes)
        self.epoch, self.position = 1, Position()
        self.start_hub()
        self.restore()
        self.publish(np.zeros(0))

    def start_hub(self):
        self.hub = Hub(self._run_folder, Exporter(Role.REPLAY))

    def ask(self, kind, arrays=None, **body):
        return self.hub.answer(Message(kind, {"epoch": self.epoch, **body}, arrays or {}))

    def restore(self, snapshot=None, **body):
        return self.ask(Ask.RESTORE, config=self.config.model_dump(mode="json"), snapshot=snapshot, **body)

    def publish(self, priorities):
        tickets = training_tickets(self.config, self.position) + open_evaluations(self.config, self.position)
        version = self.position.rounds
        body = {"epoch": self.epoch, "version": version, "tickets": list(map(asdict, tickets))}
        self.published = Message(
            Ask.PUBLISH, body, {"priorities": priorities, "weights/w": np.array(version)}
        )
        assert self.hub.answer(self.published).kind == Reply.OK

    def lease(self, role=Role.ACTOR):
        reply = self.ask(Ask.LEASE, role=role, version=None)
        if reply.kind == Reply.WAIT:
            return None
        ticket = Ticket(**reply.body["ticket"])
        assert reply.arrays == {"weights/w": ticket.version}
        return ticket

    def result_of(self, ticket):
        rng, spec = np.random.default_rng(ticket.seed), env_spec(self.config.env)
        lengths = rng.integers(1, 5, ticket.teams)
        episodes = joined([random_episode(self.config, spec, steps, rng) for steps in lengths])
        ended = np.stack([rng.random(len(lengths)), lengths], axis=1)
        return {"steps": episodes.steps, "ended": ended, **prefixed("fields", episodes.fields)}

    def hand_in(self, ticket, **body):
        return self.ask(Ask.RESULT, self.result_of(ticket), ticket=asdict(ticket), **body)

    def play_open_tickets(self):
        while ticket := self.lease():
            self.hand_in(ticket)
        self.hub.prepare_batches()

    def batch(self, index):
        """Empty if it is not ready."""
        return self.ask(Ask.BATCH, round=index).arrays

    def learn(self, priorities=made_up_priorities):
        """Take the next batch and publish a version, if the batch is ready."""
        if batch := self.batch(self.position.rounds):
            self.position.rounds += 1
            self.position.env_steps += int(batch["round/steps"].sum())
            self.publish(priorities(batch))
        return batch

    def train(self, rounds):
        batches = []
        for _ in range(rounds):
            self.play_open_tickets()
            batches.append(self.learn())
        assert all(batches)
        return batches

    def resume(self, snapshot):
        self.epoch += 1
        return self.restore(snapshot)
