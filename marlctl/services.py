"""Building and running services: one in this process, or all four. Each role imports only what it needs."""

import logging
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from marlctl.process import StopSignal, start_log
from marlctl.settings import fit_to_machine, resolve
from marlctl_replay.hub import Hub
from marlctl_replay.server import HubServer, InlineClient
from marlctl_shared import watchdog
from marlctl_shared.applicable import forbidden_change, used_settings
from marlctl_shared.errors import InputError, RunError
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import Role
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.transport import Endpoint, HubClient, SocketClient


class Placement(NamedTuple):
    """Where a service finds the hub, keeps its files and exports its metrics."""

    hub: str | None = None
    keys: Path | None = None
    run_dir: Path | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: int = 0


def serve(role: Role, placement: Placement, config_file: Path | None, linger_seconds: float) -> int:
    """Run one service until the run is over. Returns the exit status."""
    folder = RunFolder(placement.run_dir) if placement.run_dir else None
    is_worker = role in (Role.ACTOR, Role.EVALUATOR)
    if is_worker and folder and folder.end_marks[Role.LEARNER].exists():
        return 0
    endpoint = Endpoint(placement.hub or _hub_of(role, folder), placement.keys)
    if config_file and role != Role.LEARNER:
        raise InputError("only the learner takes --config; the other services get the settings from it")
    if not (folder or is_worker):
        raise InputError(f"the {role} service needs --run-dir, for its checkpoints")
    start_log()
    watchdog.watch_this_process()
    if is_worker or not folder:  # they hold nothing, so a signal may simply end them
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        turns = _work(role, SocketClient(endpoint), _export(role, placement))
        try:
            deque(turns, maxlen=0)
        except InputError as error:  # The learner accepted these settings, so the fault is this machine's.
            raise RunError(str(error)) from error
        return 0
    stop = StopSignal()
    with folder.lock(role):
        if role == Role.REPLAY:
            hub = Hub(folder, _export(role, placement, hub=endpoint.address))
            HubServer(hub, endpoint).run(stop, linger_seconds)
            is_over = hub.finished
        else:
            client = SocketClient(endpoint)
            _settle_config(folder, config_file)
            deque(_learn(folder, client, _export(role, placement), stop), maxlen=0)
            is_over = folder.has_finished(folder.read_config())
    return 0 if is_over else stop.exit_status


def _hub_of(role: Role, folder: RunFolder | None) -> str:
    if not folder or role in (Role.LEARNER, Role.REPLAY):
        raise InputError(
            "give --hub ADDRESS or, for a worker that joins a run on this machine, --run-dir DIR"
        )
    for process in folder.processes():
        if "hub" in process:
            return process["hub"]
    raise InputError(f"{folder.path} has no replay service to join: it is not running, or runs --inline")


def _settle_config(folder: RunFolder, config_file: Path | None) -> None:
    """The same command starts a run and, given again, resumes it, on whatever hardware it then has."""
    if not config_file:
        fit_to_machine(folder.read_config(), hosts_replay=False)
        return
    config = fit_to_machine(resolve(config_file, [], {}), hosts_replay=False)
    if folder.config.exists():
        before = folder.read_config()
        if change := forbidden_change(used_settings(before), config, config_file):
            raise InputError(change)
        if folder.has_finished(before) and not folder.has_finished(config):
            # Replay would tell the workers that the run is over before this learner could object.
            raise InputError(f"{folder.path} has finished. `marlctl resume DIR --steps N` takes it further.")
    folder.write_config(config)


def run_inline(folder: RunFolder, stop: threading.Event) -> Generator[None]:
    """Run all four services in this thread, yielding after each turn."""
    folder.logs.mkdir(exist_ok=True)
    start_log(folder.logs / "inline.log")
    with ExitStack() as locks:
        for role in (Role.REPLAY, Role.LEARNER):
            locks.enter_context(folder.lock(role))
        metrics = {role: _export(role, Placement(run_dir=folder.path)) for role in Role}
        hub = InlineClient(Hub(folder, metrics[Role.REPLAY]))
        workers = [_work(role, hub, metrics[role]) for role in (Role.ACTOR, Role.EVALUATOR)]
        for _ in _learn(folder, hub, metrics[Role.LEARNER], stop):
            for worker in workers:
                next(worker)
            yield


def _export(role: Role, placement: Placement, **details: str) -> Exporter:
    metrics = Exporter(role)
    url = metrics.serve(placement.metrics_host, placement.metrics_port)
    logging.info("starting as %s, with metrics at %s", role, url)
    if placement.run_dir:
        RunFolder(placement.run_dir).register(role, url, **details)
    return metrics


def _work(role: Role, hub: HubClient, metrics: Exporter) -> Iterator[None]:
    from marlctl_actor.actor import Actor
    from marlctl_evaluator.evaluator import Evaluator

    return (Actor if role == Role.ACTOR else Evaluator)(hub, metrics).run()


def _learn(folder: RunFolder, hub: HubClient, metrics: Exporter, stop: threading.Event) -> Iterator[None]:
    from marlctl_learner.learner import Learner

    return Learner(folder, hub, metrics, stop).run()
