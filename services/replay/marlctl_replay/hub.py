"""The hub's answer to each request. It knows nothing of sockets."""

import logging
import math
import time
from dataclasses import asdict

import numpy as np

from marlctl_replay.budget import check_budget
from marlctl_replay.feeds import ReplayFeed
from marlctl_replay.pipeline import Pipeline
from marlctl_replay.snapshots import Snapshots
from marlctl_shared.config import RunConfig
from marlctl_shared.errors import InputError, RunError
from marlctl_shared.files import write_json
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import SUPERSEDED, Ask, Reply, Role, Ticket
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.wire import Message, group, prefixed

log = logging.getLogger(__name__)

OK = Message(Reply.OK)
_WORKER_REQUESTS = (Ask.LEASE, Ask.RENEW, Ask.RESULT, Ask.FAIL)
_FAREWELL_SECONDS = 2.0
"""For the learner to read the last reply, since a client drops what it has not read when its link closes."""


def _wait(on: Role) -> Message:
    return Message(Reply.WAIT, {"on": on})


class Hub:
    def __init__(self, folder: RunFolder, metrics: Exporter) -> None:
        self._snapshots, self._end_mark = Snapshots(folder.checkpoints), folder.end_marks[Role.REPLAY]
        self._pipeline: Pipeline | None = None
        self._epoch, self._quiet_until, self.learner_heard_at = 0, 0.0, 0.0
        self.saved_at = 0.0
        self._late_round: int | None = None  # the last that the learner asked for before it was played
        self.finished = self._end_mark.exists()
        self.is_closing = self._has_announced_closing = False
        self.needed_until = 0.0  # by a learner whose progress only a snapshot from here could save
        self._refused = metrics.counter("refused_messages", "Requests that broke the format or the protocol")
        self.refused_clients = metrics.counter("refused_clients", "Connections with a key that is not listed")
        self._capacity = metrics.gauge("capacity_episodes", "Episodes that the store can hold")
        self._lag = metrics.gauge("policy_lag_updates", "By which the last ticket's weights trail its round")
        self._reissued = metrics.counter(
            "reissued_tickets", "Tickets leased again after a failure or silence"
        )
        self._episodes = metrics.gauge("stored_episodes", "Episodes in the store")
        self._bytes = metrics.gauge("stored_bytes", "Size of the episodes in the store")
        self._open = metrics.gauge("open_tickets", "Tickets without a result", ["role"])
        self._sampling = metrics.durations("sample_seconds", "Time to insert a round and sample its batch")

    def answer(self, request: Message) -> Message:
        try:
            if request.kind in _WORKER_REQUESTS:
                return self._answer_worker(request)
            return self._answer_learner(request)
        except (InputError, RunError, OSError) as error:
            return Message(Reply.ERROR, {"cause": f"replay: {error}"})
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            return self.refuse(error)

    def refuse(self, error: Exception) -> Message:
        cause = f"replay refused a request: {error!r:.500}"
        if time.monotonic() > self._quiet_until:  # so that a flood cannot fill the disk
            log.warning(cause)
            self._quiet_until = time.monotonic() + 1
        self._refused.inc()
        return Message(Reply.ERROR, {"cause": cause})

    def prepare_batches(self) -> bool:
        """The slow work, kept apart so that replies go out first. Returns whether there is a new batch."""
        if not (pipeline := self._pipeline):
            return False
        started, before = time.monotonic(), len(pipeline.batches)
        pipeline.advance()
        if len(pipeline.batches) == before:
            return False
        self._sampling.observe(time.monotonic() - started)
        self._episodes.set(len(pipeline.feed))
        self._bytes.set(pipeline.feed.stored_bytes)
        for role in (Role.ACTOR, Role.EVALUATOR):
            self._open.labels(role).set(len(pipeline.board.open_tickets(role)))
        return True

    def _answer_worker(self, request: Message) -> Message:
        body, now = request.body, time.monotonic()
        if self.finished:
            return Message(Reply.DONE)
        if not self._pipeline:
            return _wait(Role.LEARNER)
        if body["epoch"] != self._epoch:
            config = self._pipeline.config.model_dump(mode="json")
            return Message(Reply.SETUP, {"epoch": self._epoch, "config": config})

        board = self._pipeline.board
        worker = body.get("worker") if self._pipeline.config.env.is_external else None
        match request.kind:
            case Ask.LEASE:
                if not (ticket := board.lease(body["role"], now, worker)):
                    return _wait(Role.LEARNER)
                self._reissued.inc(board.attempts(ticket) > 1)
                if ticket.role == Role.ACTOR:
                    self._lag.set(ticket.index - ticket.version)
                weights = {} if ticket.version == body["version"] else board.weights[ticket.version]
                arrays = prefixed("weights", weights) | prefixed("lane", board.lane(ticket))
                return Message(Reply.OK, {"ticket": asdict(ticket)}, arrays)
            case Ask.RENEW:
                board.renew(Ticket(**body["ticket"]), now)
            case Ask.RESULT:
                self._pipeline.hand_in(Ticket(**body["ticket"]), request.arrays)
            case Ask.FAIL:
                board.hand_back(Ticket(**body["ticket"]), str(body["cause"]), bool(body.get("fatal")))
        return OK

    def _answer_learner(self, request: Message) -> Message:
        kind, body = Ask(request.kind), request.body
        if type(body["epoch"]) is not int:
            raise TypeError("an epoch is a whole number")
        self._snapshots.check_run(body.get("run"))
        self.learner_heard_at = time.monotonic()
        if kind == Ask.RESTORE and body["epoch"] != self._epoch:
            self._restore(body["epoch"], RunConfig.model_validate(body["config"]), body["snapshot"])
        if body["epoch"] < self._epoch:
            raise RunError(SUPERSEDED)
        if kind == Ask.FINISH:
            return self._finish(body["epoch"], body["status"])
        if not (pipeline := self._pipeline) or body["epoch"] > self._epoch:
            return Message(Reply.RESTORE_FIRST)
        if pipeline.board.failure:
            raise RunError(pipeline.board.failure)
        if self.is_closing and kind in (Ask.BATCH, Ask.SCORES):  # the requests made between rounds
            if self.needed_until < math.inf:  # it has read that reply, and must not be asked to save again
                self.needed_until = 0.0
                return _wait(Role.REPLAY)
            self._has_announced_closing = True
            return Message(Reply.CLOSING)

        match kind:
            case Ask.PUBLISH:
                tickets = [Ticket(**fields) for fields in body["tickets"]]
                weights = group("weights", request.arrays)
                pipeline.publish(body["version"], weights, request.arrays["priorities"], tickets)
            case Ask.BATCH:
                if batch := pipeline.batches.get(body["round"]):
                    was_late = body["round"] == self._late_round
                    arrays = pipeline.feed.deliver(batch, bool(body.get("mirrored")))
                    return Message(Reply.OK, {"on": Role.ACTOR if was_late else Role.REPLAY}, arrays)
                self._late_round = body["round"]
                return _wait(Role.ACTOR)
            case Ask.ROWS if isinstance(pipeline.feed, ReplayFeed):
                return Message(Reply.OK, arrays=pipeline.feed.part_of_pool(int(body["start"])))
            case Ask.SCORES:
                pipeline.board.retire(Role.EVALUATOR, before=body["step"])
                results = pipeline.board.results(Role.EVALUATOR, body["step"])
                if results:
                    scores = {name: np.concatenate([part[name] for part in results]) for name in results[0]}
                    return Message(Reply.OK, {"on": Role.EVALUATOR}, scores)
                return _wait(Role.EVALUATOR) if body["wait"] else OK
            case Ask.SNAPSHOT:
                self._snapshots.save(body["name"], pipeline.state())
                self.saved_at = time.monotonic()
            case Ask.COMMIT:
                self._snapshots.keep_only(body["name"])
                if self._has_announced_closing:
                    self.needed_until = time.monotonic() + _FAREWELL_SECONDS
        return OK

    def _finish(self, epoch: int, status: str) -> Message:
        if not self._snapshots.admit_epoch(epoch):  # a hub that has just started knows no epoch
            raise RunError(SUPERSEDED)
        if status == "finished":
            write_json(self._end_mark, epoch)
        self.finished, self.needed_until = status != "stopped", 0.0
        return OK

    def _restore(self, epoch: int, config: RunConfig, snapshot: str | None) -> None:
        if not self._snapshots.admit_epoch(epoch):
            raise RunError(SUPERSEDED)
        check_budget(config)
        self._pipeline = None  # free the old store before the new one fills
        pipeline = Pipeline(config)
        if snapshot:
            pipeline.load_state(self._snapshots.load(snapshot))
        self._snapshots.keep_only(snapshot)  # a crash may have left others
        self._end_mark.unlink(missing_ok=True)
        self._pipeline, self._epoch, self.finished, self.needed_until = pipeline, epoch, False, math.inf
        self._capacity.set(config.replay.episodes if config.replays else 0)
        log.info("epoch %d starts from %s", epoch, f"snapshot {snapshot}" if snapshot else "nothing")
