"""What actors and evaluators have in common: lease a ticket, play it, hand in the result."""

import logging
import time
import traceback
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict

import torch

from marlctl_shared import watchdog
from marlctl_shared.config import RunConfig
from marlctl_shared.envs import make_team_env
from marlctl_shared.envs.guarded import Guarded
from marlctl_shared.errors import NotFinite, RunError
from marlctl_shared.lane import Lane, Moment
from marlctl_shared.metrics import Exporter
from marlctl_shared.policies import make_policy
from marlctl_shared.protocol import LEASE_SECONDS, Ask, Reply, Role, Ticket
from marlctl_shared.transport import HubClient
from marlctl_shared.waits import WaitNotice
from marlctl_shared.wire import Arrays, Message, group

log = logging.getLogger(__name__)

_CAUSE_CHARACTERS = 20_000
_AWAITED = {Role.REPLAY: "the replay service, which is down, elsewhere or has other keys"}


class _RunIsOver(BaseException):
    """Not an `Exception`, which would count as a failure of the ticket in hand."""


class Worker(ABC):
    """Holds nothing that a run needs, so any number may join, leave or die."""

    role: Role
    config: RunConfig

    def __init__(self, hub: HubClient, metrics: Exporter) -> None:
        self._hub, self._name = hub, uuid.uuid4().hex
        self._epoch: int | None = None
        self._version: int | None = None
        self._renew_at, self._notice = 0.0, WaitNotice()
        self._env_steps = metrics.counter("env_steps", "Joint environment steps played")
        self._episodes = metrics.counter("episodes", "Episodes played")
        self._failures = metrics.counter("ticket_failures", "Tickets that raised an error")
        self._waiting = metrics.counter("wait_seconds", "Time spent waiting for a ticket")
        self._playing = metrics.durations("ticket_seconds", "Time to play a ticket")

    @abstractmethod
    def collect(self, lane: Lane, moments: Iterator[Moment]) -> Arrays:
        """A ticket's result, from its lane's moments. It includes `steps`, each episode's length."""

    def run(self) -> Iterator[None]:
        """Work until the run is over, yielding after each ticket or wait."""
        try:
            while True:
                self._take_turn()
                yield
        except _RunIsOver:
            log.info("the run is over")
            if self._epoch is not None:
                self.env.close()

    def _take_turn(self) -> None:
        if self._epoch is not None:
            self.env.prepare()
        asked_at = time.monotonic()
        reply = self._ask(Ask.LEASE, role=self.role, version=self._version)
        self._waiting.inc(time.monotonic() - asked_at)
        torch.set_num_threads(1)  # for every ticket, since an inline learner sets a count of its own
        match reply.kind:
            case Reply.WAIT:
                return self._notice.waiting(_AWAITED.get(reply.body["on"], "a ticket from the learner"))
            case Reply.SETUP:
                self._set_up(reply.body["epoch"], RunConfig.model_validate(reply.body["config"]))
            case Reply.OK:
                self._work_on(Ticket(**reply.body["ticket"]), reply.arrays)
            case Reply.ERROR:
                raise RunError(reply.body["cause"])
        return self._notice.over()

    def _set_up(self, epoch: int, config: RunConfig) -> None:
        if self._epoch is None or config.env != self.config.env:  # a learner's restart need not end any game
            self.env = make_team_env(
                config.env, self.role == Role.EVALUATOR, most_teams=sum(config.ticket_sizes)
            )
        self.config, self._policy = config, make_policy(config, self.env.spec)
        self._epoch, self._version = epoch, None
        if not config.env.is_external:  # compile the kernels now, so that no lease runs out meanwhile
            ticket = Ticket(self.role, index=0, part=0, teams=1, steps=2, version=0, exploration=1.0, seed=0)
            lane = Lane(self.env, self._policy, ticket, {})
            self.collect(lane, lane.play())
        log.info("ready for %s, epoch %d", config.env.task, epoch)

    def _work_on(self, ticket: Ticket, arrays: Arrays) -> None:
        if weights := group("weights", arrays):
            self._policy.load_weights(weights)
            self._version = ticket.version
        self._renew_at = time.monotonic() + LEASE_SECONDS / 4
        try:
            with self._playing.time():
                lane = Lane(Guarded(self.env, self.config.env), self._policy, ticket, group("lane", arrays))
                result = self.collect(lane, lane.play(lambda: self._renew(ticket)))
        except (Exception, SystemExit) as error:
            log.exception("%s failed", ticket)
            self._failures.inc()
            is_fatal = isinstance(error, NotFinite)
            cause = str(error) if is_fatal else traceback.format_exc()[-_CAUSE_CHARACTERS:]
            self._ask(Ask.FAIL, ticket=asdict(ticket), cause=cause, fatal=is_fatal)
            return
        self._env_steps.inc(int(result["steps"].sum()))
        self._episodes.inc(len(result.get("ended", result["steps"])))
        # If this is lost, the lease runs out and the ticket is played again.
        reply = self._ask(Ask.RESULT, result, ticket=asdict(ticket))
        if reply.kind == Reply.ERROR:
            self._ask(Ask.FAIL, ticket=asdict(ticket), cause=reply.body["cause"])

    def _renew(self, ticket: Ticket) -> None:
        if time.monotonic() > self._renew_at:
            self._ask(Ask.RENEW, ticket=asdict(ticket))
            self._renew_at = time.monotonic() + LEASE_SECONDS / 4

    def _ask(self, kind: Ask, arrays: Arrays | None = None, **body: object) -> Message:
        watchdog.feed()
        request = Message(kind, {"epoch": self._epoch, "worker": self._name, **body}, arrays or {})
        reply = self._hub.submit(request)()
        if reply.kind == Reply.DONE:
            raise _RunIsOver
        return reply
