"""Every algorithm must solve a task that takes it seconds."""

import numpy as np
import pytest

from marlctl_shared.envs.base import EnvSpec, TimeStep
from marlctl_shared.envs.singles import Singles
from playing import ON_POLICY, Training

STEPS = 4


class Cues:
    """Each of two agents is shown −1 or 1, and the team earns the share of agents that answer with its sign.

    With `recall`, a cue is shown only at the start, and holds for the whole episode.
    """

    def __init__(self, spec, recall):
        self.spec, self.recall = spec, recall

    def reset(self, seed):
        self.rng, self.time = np.random.default_rng(seed), 0
        return self._view(reward=0)

    def step(self, actions):
        answers = np.sign(actions[:, 0]) if self.spec.continuous else 2 * actions - 1
        self.time += 1
        return self._view(reward=np.mean(answers == self.cues))

    def _view(self, reward):
        is_shown = self.time == 0 or not self.recall
        if is_shown:
            self.cues = self.rng.choice([-1, 1], 2)
        obs, state = self.cues[:, None] * is_shown, [*self.cues, self.time]
        if self.spec.obs_image:  # the upper or the lower half is lit
            obs = 255 * (np.repeat([-1, 1], self.spec.obs_size // 2) == obs)
            state = obs.T.ravel()
        return TimeStep(obs, state, True, True, reward, self.time == STEPS, False)


def greedy_score(algo, updates, continuous=False, pixels=False, recall=False, **changes):
    """From 0.5 for guessing to 1."""
    spec = EnvSpec(2, 1, 3, 1 if continuous else 2, STEPS, continuous)
    if pixels:
        spec = EnvSpec(2, 64, 128, 2, STEPS, obs_image=(8, 8, 1), state_image=(8, 8, 2))
    if algo.partition("+")[0] in ON_POLICY:
        changes |= {"rollout__envs": 16, "rollout__steps": 6, "ppo__epochs": 3, "ppo__lr": 2e-3}
    if "+" in algo:
        changes |= {"aux__windows": 16, "aux__projector_size": 32}
    env = Singles(lambda: Cues(spec, recall), spec, repeats_itself=True, most_parked=16)
    training = Training(algo, env=env, **changes)
    for _ in range(updates):
        training.update()
    training.saved = {}
    return training.play(exploration=0, teams=20, steps=STEPS)["ended"][:, 0].mean() / STEPS


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("algo", [*ON_POLICY, "mat+timar", "happo+ma2cl"])
def test_on_policy_agents_answer_their_cues(algo, continuous):
    assert greedy_score(algo, updates=12, continuous=continuous) == 1


@pytest.mark.parametrize("algo", ["mappo", "happo"])
def test_recurrent_actors_recall_their_cues(algo):
    assert greedy_score(algo, updates=25, recall=True) == 1


@pytest.mark.parametrize("algo", ["qmix", "qicm", "qicm-no-attention", "iql", "qplex+timar", "qicm+ma2cl"])
def test_value_based_agents_recall_their_cues(algo):
    assert greedy_score(algo, updates=150, recall=True, q__gamma=0, q__lr=3e-3) == 1


@pytest.mark.parametrize("algo", ["coma", "coma+timar"])
def test_coma_recalls_its_cues(algo):
    assert greedy_score(algo, updates=100, recall=True, coma__lr=3e-3, coma__critic_lr=2e-3) == 1


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("mat+timar", {}),
        ("mappo", {"ppo__critic_input": "state"}),
        ("qmix+ma2cl", {"q__gamma": 0, "q__lr": 3e-3}),
    ],
)
def test_agents_answer_cues_that_are_pictures(algo, changes):
    assert greedy_score(algo, updates=80 if "q__lr" in changes else 15, pixels=True, **changes) == 1
