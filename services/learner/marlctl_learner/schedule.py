"""Where a run stands, and the tickets that follow from that. Nothing here reads a clock."""

from dataclasses import dataclass, field
from typing import TypedDict

from marlctl_shared.config import RunConfig
from marlctl_shared.protocol import Role, Ticket
from marlctl_shared.seeds import Stream, derive_seed


class EvalPoint(TypedDict):
    step: int  # on the grid, or where the run ends
    env_steps: int  # that the weights have really seen
    updates: int


@dataclass
class Position:
    """Counters at a round boundary."""

    rounds: int = 0
    env_steps: int = 0
    episodes: int = 0
    updates: int = 0
    last_eval_step: int = -1
    pending_evals: list[EvalPoint] = field(default_factory=list)


def exploration(config: RunConfig, env_steps: int) -> float:
    """Epsilon or, for a stochastic policy, all of its own noise."""
    if config.is_ppo:
        return 1.0
    return config.exploration.epsilon(env_steps) * config.q.warmth(env_steps)


def training_tickets(config: RunConfig, position: Position) -> list[Ticket]:
    """The round that the newest weights will play. The first weights play all rounds up to that one."""
    newest = position.rounds + config.collection.lag
    return [
        Ticket(
            role=Role.ACTOR,
            index=index,
            part=part,
            teams=teams,
            steps=config.rollout.steps if config.is_ppo else 0,
            version=position.rounds,
            exploration=exploration(config, position.env_steps),
            seed=derive_seed(config.seed, Stream.TRAINING, index, part),
        )
        for index in range(newest if position.rounds else 0, newest + 1)
        for part, teams in enumerate(config.ticket_sizes)
    ]


def open_evaluations(config: RunConfig, position: Position) -> list[Ticket]:
    """Tickets for every grid point that has been passed, and for the last weights. They become pending."""
    interval = config.eval.interval
    steps = list(
        range((position.last_eval_step // interval + 1) * interval, position.env_steps + 1, interval)
    )
    if not steps and position.env_steps >= config.steps:
        steps = [position.env_steps]
    for step in steps:
        position.last_eval_step = step
        position.pending_evals.append(
            EvalPoint(step=step, env_steps=position.env_steps, updates=position.updates)
        )
    return [
        Ticket(
            role=Role.EVALUATOR,
            index=step,
            part=part,
            teams=teams,
            steps=0,
            version=position.rounds,
            exploration=0.0,
            seed=derive_seed(config.seed, Stream.EVALUATION, step, part),
        )
        for step in steps
        for part, teams in enumerate(config.eval.ticket_sizes)
    ]
