"""A sweep as Kubernetes objects: each of its runs, under a name of its own."""

from dataclasses import replace

from marlctl.k8s import manifests
from marlctl.k8s.destination import Destination, run_name
from marlctl.sameness import fingerprint, identity
from marlctl.sweep.cell import Cell, runs_of
from marlctl_shared.yaml_files import as_comment


def render(cells: list[Cell], sweep: Destination, actors: int, with_pod_monitor: bool) -> str:
    """A run's name depends on its own settings alone, so it stays the same when the grid grows."""
    texts = []
    for cell, config in runs_of(cells):
        # The hash covers the sweep's name too, which may be cut short.
        ending = f"{fingerprint({sweep.name: identity(config)})[:8]}-seed{config.seed}"
        name = run_name(f"{sweep.name}-{config.algo}", config.env.task, ending)
        run = manifests.render(config, replace(sweep, name=name, sweep=sweep.name), actors, with_pod_monitor)
        texts.append(as_comment(f"{cell.label}, seed {config.seed}") + run)
    return "---\n".join(texts)
