"""The algorithms, each written as its departures from the defaults in `marlctl_shared.config`."""

from typing import NamedTuple

from marlctl.overrides import Overrides
from marlctl_shared.errors import InputError, unknown_name


class Recipe(NamedTuple):
    about: str
    settings: Overrides


_QICM = {"mixer.context": "attention", "replay.alpha": 0.6, "q.td_lambda": 0.8}
_PPO = {"collection.lag": 0}
# The same replay ratio in four times the steps. With fewer, the agents never catch up with the joint value.
_QTRAN = {"collection.episodes_per_round": 2, "replay.batch_episodes": 32, "q.lr": 5e-4}
_COMA = {"collection.lag": 0, "exploration.start": 0.5, "exploration.end": 0.01}

ALGORITHMS = {
    "qicm": Recipe("QMIX mixed by attention over hidden states, with prioritized replay and TD(λ)", _QICM),
    "qmix": Recipe("Finetuned QMIX", {}),
    "qicm-no-per": Recipe("QICM with uniform replay", _QICM | {"replay.alpha": 0.0}),
    "qicm-no-td": Recipe("QICM with one-step targets", _QICM | {"q.td_lambda": 0.0}),
    "qicm-no-attention": Recipe("QICM with the hidden states joined", _QICM | {"mixer.context": "hidden"}),
    "vdn": Recipe("The team's value is the sum of the agents'", {}),
    "iql": Recipe("Independent Q-learners that share a network and the team's reward", {}),
    "qplex": Recipe(
        "A duplex dueling mixer, which can represent any team value that the agents maximise", {}
    ),
    "qtran": Recipe("A free joint value, which the agents' summed values are pressed to agree with", _QTRAN),
    "coma": Recipe("A policy gradient with a central critic's counterfactual baseline", _COMA),
    "mat": Recipe("The Multi-Agent Transformer: agents choose in turn, seeing all observations", _PPO),
    "mat-dec": Recipe("MAT's critic with a decentralised actor", _PPO | {"policy.layers": 2}),
    "mappo": Recipe("PPO with one shared actor and a central critic", _PPO),
    "happo": Recipe("PPO with an actor for each agent, trained in turn", _PPO),
}
AUXILIARIES = {
    "timar": Recipe("Predict future latents with a joint transition model", {}),
    "ma2cl": Recipe("Reconstruct a masked agent's latent, by contrast", {"aux.optimiser": "separate"}),
}


def proper_algo(name: str) -> str:
    """Checks it, in any letter case. A part with a colon is the user's own class."""
    parts = [part if ":" in part else part.lower() for part in map(str.strip, name.split("+"))]
    base, *suffixes = parts
    if base in AUXILIARIES:
        raise InputError(f"{base} is an auxiliary loss, not an algorithm. Add it to one, as in mat+{base}.")
    if base not in ALGORITHMS and ":" not in base:
        raise InputError(f"{unknown_name('algorithm', base, ALGORITHMS)} Your own is MODULE:CLASS.")
    for suffix in suffixes:
        if suffix not in AUXILIARIES and ":" not in suffix:
            raise unknown_name("auxiliary loss", suffix, AUXILIARIES)
    if len(suffixes) > 1:
        raise InputError(
            f"a run takes one auxiliary loss, since they share the `aux` settings; {name} has {len(suffixes)}"
        )
    if suffixes and base == "mat-dec":
        raise InputError(
            f"{suffixes[0]} trains the encoder that a policy acts with, and mat-dec's transformer is only a "
            f"critic. Use mat+{suffixes[0]} or mappo+{suffixes[0]}."
        )
    return "+".join(parts)
