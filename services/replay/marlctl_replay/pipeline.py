"""From tickets to batches, in an order that no timing can change.

Just before batch r is sampled, the priorities of update r − 1 − prefetch are applied, and then round r is
inserted in ticket order. Whatever arrives early is staged until then.
"""

import numpy as np

from marlctl_replay.board import TicketBoard
from marlctl_replay.feeds import make_feed
from marlctl_shared.config import RunConfig
from marlctl_shared.envs import env_spec
from marlctl_shared.experience import Episodes, row_layout
from marlctl_shared.protocol import Role, Ticket
from marlctl_shared.seeds import Stream, derive_seed
from marlctl_shared.wire import Arrays, group, prefixed


class Pipeline:
    def __init__(self, config: RunConfig) -> None:
        spec = env_spec(config.env)
        self.config = config
        self.board = TicketBoard()
        self.feed = make_feed(config, spec)
        self._layout, self._spec = row_layout(config, spec), spec
        self.version = -1  # the newest that the learner has published
        self.batches: dict[int, Arrays] = {}  # sampled, and not yet learned from
        self._priorities: dict[int, Arrays] = {}  # learned, and not yet applied
        self._next_round = self._env_steps = 0

    def publish(self, version: int, weights: Arrays, priorities: np.ndarray, tickets: list[Ticket]) -> None:
        """Take the outcome of update `version` − 1, or the first weights."""
        if version <= self.version:
            return
        if version > 0:
            if priorities.shape != self.batches[version - 1]["numbers"].shape:
                raise ValueError(f"{priorities.shape} priorities do not fit batch {version - 1}")
            self._priorities[version - 1] = {
                "numbers": self.batches.pop(version - 1)["numbers"],
                "values": priorities,
            }
        self.version = version
        self.board.post(version, weights, tickets)

    def hand_in(self, ticket: Ticket, result: Arrays) -> None:
        """Refuses a result that could not be used, while the ticket can still be played again."""
        if ticket.role == Role.ACTOR:
            fits = self._is_experience(result) and self._is_in_bounds(ticket, result)
        else:
            fits = {"steps", "return"} <= {*result} and {x.shape for x in result.values()} == {
                (ticket.teams,)
            }
        if not fits:
            raise ValueError(f"the result of {ticket} does not have this run's layout")
        self.board.hand_in(ticket, result)

    def _is_experience(self, result: Arrays) -> bool:
        steps = result["steps"]
        rows = int(steps.sum()) + len(steps)
        expected = {name: (kind.base, (rows, *kind.shape)) for name, kind in self._layout.items()}
        found = {name: (array.dtype, array.shape) for name, array in group("fields", result).items()}
        has_lengths = (
            steps.ndim == 1
            and steps.dtype == np.int64
            and 1 <= steps.min() <= steps.max() <= self._spec.episode_limit
        )
        return found == expected and has_lengths and result["ended"].shape[1:] == (2,)

    def _is_in_bounds(self, ticket: Ticket, result: Arrays) -> bool:
        """The pool has spare rows for one round only, and the learner's kernels take actions as indices."""
        actions, spec = result["fields/actions"], self._spec
        has_room = not self.config.replays or len(result["steps"]) <= ticket.teams
        return has_room and (spec.continuous or 0 <= actions.min() <= actions.max() < spec.n_actions)

    def advance(self) -> None:
        """Sample every batch whose turn has come."""
        while (results := self.board.results(Role.ACTOR, self._next_round)) is not None:
            update = self._next_round - 1 - self.config.collection.prefetch
            if update >= 0:
                if update not in self._priorities:
                    return
                priorities = self._priorities.pop(update)
                self.feed.set_priorities(priorities["numbers"], priorities["values"])
            self.batches[self._next_round] = self._next_batch(results)
            self._next_round += 1
            self.board.retire(Role.ACTOR, before=self._next_round)

    def _next_batch(self, results: list[Arrays]) -> Arrays:
        round_ = [Episodes(result["steps"], group("fields", result)) for result in results]
        steps = sum(int(episodes.steps.sum()) for episodes in round_)
        self._env_steps += steps
        news = {"steps": np.array(steps), "ended": np.concatenate([result["ended"] for result in results])}
        rng = np.random.default_rng(derive_seed(self.config.seed, Stream.SAMPLING, self._next_round))
        return prefixed("round", news) | self.feed.next_batch(round_, self._env_steps, rng)

    def state(self) -> Arrays:
        state = {
            "version": np.array(self.version),
            "next_round": np.array(self._next_round),
            "env_steps": np.array(self._env_steps),
            **prefixed("board", self.board.state()),
            **prefixed("store", self.feed.state()),
        }
        for name, by_round in (("batches", self.batches), ("priorities", self._priorities)):
            for index, arrays in by_round.items():
                state |= prefixed(f"{name}/{index}", arrays)
        return state

    def load_state(self, state: Arrays) -> None:
        self.version, self._next_round = int(state["version"]), int(state["next_round"])
        self._env_steps = int(state["env_steps"])
        self.board.load_state(group("board", state))
        self.feed.load_state(group("store", state))
        for name, by_round in (("batches", self.batches), ("priorities", self._priorities)):
            for index in {int(key.partition("/")[0]) for key in group(name, state)}:
                by_round[index] = group(f"{name}/{index}", state)
