"""The function that a policy file holds, and the file's account of it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.export import Dim, ExportedProgram

from marlctl.playing.trained import Trained
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs import pettingzoo_source
from marlctl_shared.envs.base import EnvSpec, blank_time_step
from marlctl_shared.envs.labels import conditions
from marlctl_shared.run_folder import RunFolder

INPUTS, OUTPUTS = ("obs", "action_mask", "memory"), ("actions", "next_memory")
BATCH = "batch"
_MEANINGS = {
    "obs": "each agent's raw observation, flattened, and padded with zeros to the longest",
    "action_mask": "the available actions or, if they are continuous, the dimensions that the agent has",
    "memory": "zeros as an episode starts, and then the last step's next_memory",
    "actions": "the greedy actions, as the environment's step takes them",
    "next_memory": "the memory for the next step",
}


class ActionSpaces(nn.Module):
    """From a policy's own actions to those that the environment takes."""

    def __init__(self, settings: EnvSettings, spec: EnvSpec) -> None:
        super().__init__()
        self._continuous = spec.continuous
        plain = {"centre": 0, "reach": 1, "low": -1, "high": 1} if spec.continuous else {"start": 0}
        shape, dtype = ((spec.n_actions,), np.float32) if spec.continuous else ((), np.int64)
        tables = {name: np.full((spec.n_agents, *shape), value, dtype) for name, value in plain.items()}
        if settings.is_users_own:
            from marlctl_shared.envs.pettingzoo.adapter import ParallelAdapter

            adapter = ParallelAdapter(pettingzoo_source(settings))
            adapter.close()
            for name, table in tables.items():
                for agent, converter in enumerate(adapter.converters):
                    place = (agent, slice(converter.size)) if spec.continuous else agent
                    table[place] = getattr(converter, name)
        self._tables = {name: torch.from_numpy(table) for name, table in tables.items()}

    def forward(self, actions: torch.Tensor) -> torch.Tensor:
        tables = self._tables
        if self._continuous:
            return (tables["centre"] + tables["reach"] * actions).clamp(tables["low"], tables["high"])
        return actions + tables["start"]


class Standalone(nn.Module):
    def __init__(self, trained: Trained) -> None:
        super().__init__()
        self.policy = trained.policy.requires_grad_(False)  # or `memory` would drag a growing graph along
        self.action_spaces = ActionSpaces(trained.config.env, self.policy.spec)
        self.eval()

    def forward(
        self, obs: torch.Tensor, action_mask: torch.Tensor, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        actions, memory = self.policy.greedy(obs, action_mask, memory)
        return self.action_spaces(actions), memory

    def blank_inputs(self, teams: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen = blank_time_step(self.policy.spec, teams)
        memory = np.zeros((*seen.alive.shape, self.policy.memory_size), np.float32)
        return seen.obs, seen.action_mask, memory

    def trace(self) -> ExportedProgram:
        batch = Dim(BATCH, min=1)
        example = tuple(map(torch.from_numpy, self.blank_inputs(2)))  # torch takes a size of 1 for fixed
        program = torch.export.export(self, example, dynamic_shapes=[{0: batch}] * len(INPUTS))
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)  # it names this machine's folders
        return program


def describe(run_dir: Path, trained: Trained, standalone: Standalone) -> dict[str, Any]:
    config, spec = trained.config, trained.policy.spec
    obs, mask, memory = standalone.blank_inputs(1)
    actions = mask.astype(np.float32) if spec.continuous else mask[..., 0].astype(np.int64)
    arrays = {
        name: {"shape": [BATCH, *array.shape[1:]], "dtype": array.dtype.name, "meaning": _MEANINGS[name]}
        for name, array in zip(INPUTS + OUTPUTS, (obs, mask, memory, actions, memory), strict=True)
    }
    return {
        "algo": config.algo,
        "task": config.env.task,
        "trained_on": conditions(RunFolder(run_dir).read_config().env),
        "env_steps": trained.env_steps,
        "versions": {package: version(package) for package in ("marlctl", "torch")},
        "inputs": {name: arrays[name] for name in INPUTS},
        "outputs": {name: arrays[name] for name in OUTPUTS},
        "obs_image": spec.obs_image,
    }
