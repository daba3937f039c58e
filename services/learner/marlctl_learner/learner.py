"""The learner drives a run: it issues tickets, learns from batches, and commits checkpoints."""

import hashlib
import logging
import threading
import time
from contextlib import closing, suppress
from dataclasses import asdict

import numpy as np
import torch

from marlctl_learner import schedule
from marlctl_learner.algorithms import make_algorithm
from marlctl_learner.algorithms.base import Lesson
from marlctl_learner.checkpoints import Checkpoints
from marlctl_learner.hardware import use_hardware
from marlctl_learner.kept import KeptPolicies
from marlctl_learner.link import HubClosing, HubGone, HubLink, HubRestarted, StopRequested, Waiting
from marlctl_learner.mirror import Mirror, has_room_for_mirror
from marlctl_learner.monitor import Monitor
from marlctl_learner.policy_file import PolicyFile
from marlctl_learner.run_log import RunLog
from marlctl_learner.trackers import Trackers
from marlctl_learner.warm_start import first_algorithm
from marlctl_shared.applicable import forbidden_change, used_settings
from marlctl_shared.envs import env_spec
from marlctl_shared.errors import RunError
from marlctl_shared.experience import Batch
from marlctl_shared.files import write_json
from marlctl_shared.metrics import Exporter
from marlctl_shared.protocol import Ask, Role
from marlctl_shared.run_folder import RunFolder
from marlctl_shared.seeds import Stream, derive_seed
from marlctl_shared.transport import HubClient
from marlctl_shared.wire import Arrays, Message, group, prefixed

log = logging.getLogger(__name__)

MAX_PENDING_EVALS = 8
MAX_CHECKPOINT_FAILURES = 3
_NO_PRIORITIES = np.zeros(0, np.float32)


def weights_sha256(weights: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].tobytes())
    return digest.hexdigest()


class Learner:
    _mirror: Mirror | None

    def __init__(self, folder: RunFolder, hub: HubClient, metrics: Exporter, stop: threading.Event) -> None:
        self._folder, self._config, self._stop = folder, folder.read_config(), stop
        self._checkpoints = Checkpoints(folder.checkpoints)
        self._monitor = Monitor(folder.progress, self._config, metrics)
        self._hub = HubLink(hub, self._checkpoints.run_id, stop, self._note_wait)
        self._end_mark = folder.end_marks[Role.LEARNER]
        self._is_started, self._checkpoint_failures = False, 0

    def run(self) -> Waiting[None]:
        """Train until the run ends or is stopped, then write its summary."""
        self._trackers = Trackers(self._folder, self._config.tracking, self._checkpoints.run_id)
        with closing(self._trackers):
            yield from self._run()

    def _run(self) -> Waiting[None]:
        try:
            if not self._folder.has_finished(self._config):
                self._conclude((yield from self._train_until_over()))
        except HubGone:
            log.warning("the replay service did not answer, so the last checkpoint stands")
            self._folder.summarise_early_end(self._config, "stopped")
        except (RunError, FloatingPointError, OSError) as error:
            with suppress(OSError):  # a full disk must not hide the cause
                self._folder.summarise_early_end(self._config, "failed", error=str(error))
            self._hub.leave("failed")
            raise RunError(str(error)) from error
        else:
            yield from self._take_leave()

    def _take_leave(self) -> Waiting[None]:
        """The hub must hear that the run has finished, or the workers would never exit."""
        if not self._folder.has_finished(self._config):
            self._hub.leave("stopped")
        elif not self._end_mark.exists():
            self._hub.epoch = self._checkpoints.epoch
            with suppress(HubGone):
                yield from self._hub.send(Ask.FINISH, status="finished")
                write_json(self._end_mark, self._hub.epoch)

    def _train_until_over(self) -> Waiting[str]:
        while True:
            try:
                yield from self._restore()
                return (yield from self._train_and_save())
            except HubRestarted:
                log.warning("the replay service restarted; going back to the last checkpoint")

    def _train_and_save(self) -> Waiting[str]:
        while True:
            with suppress(StopRequested, HubClosing):
                yield from self._train()
            is_finished = self._position.env_steps >= self._config.steps and not self._position.pending_evals
            is_leaving = is_finished or self._stop.is_set()
            if not is_leaving or asdict(self._position) != self._committed:  # a hub may have left after that
                yield from self._checkpoint()
            if is_leaving:
                return "finished" if is_finished else "stopped"

    def _restore(self) -> Waiting[None]:
        config = self._config
        self._hub.epoch = self._checkpoints.raise_epoch()
        self._monitor.epoch.set(self._hub.epoch)
        self._end_mark.unlink(missing_ok=True)
        saved = self._checkpoints.load() or {}
        if not saved and self._folder.read_summary().get("weights_sha256"):
            raise RunError(f"the checkpoint in {self._folder.checkpoints} is gone, so the run cannot go on")
        self._refuse_changed_settings(saved.get("settings", {}))
        self._position = schedule.Position(**saved.get("position", {}))
        self._committed = asdict(self._position) if saved else None
        self._log = RunLog(self._folder, config.env.engine, saved.get("log"), self._trackers.send)
        self._kept = KeptPolicies(self._folder, config.eval.keep_interval, saved.get("policies"))
        self._is_started = True
        # The hub first, so that workers get ready while the networks are built.
        yield from self._hub.send(
            Ask.RESTORE, config=config.model_dump(mode="json"), snapshot=saved.get("snapshot")
        )
        use_hardware(config)
        self._mirror = None  # free the old one before the new one fills
        spec = env_spec(config.env)
        if has_room_for_mirror(config, spec):
            self._mirror = Mirror(config, spec)
            yield from self._mirror.fetch(self._hub)
        if saved:
            self._algorithm = make_algorithm(config, spec)
            self._algorithm.load_state_dict(saved["algorithm"])
            self._kept.settle(self._position)  # a crash may have come just after the commit
        else:
            self._algorithm = first_algorithm(self._folder, config, spec)
            yield from self._publish(_NO_PRIORITIES)
        # Only now, so that a resume that cannot start loses nothing.
        self._folder.summary.unlink(missing_ok=True)
        self._checkpoint_at = time.monotonic() + config.learner.checkpoint_seconds
        log.info("epoch %d starts at step %d", self._hub.epoch, self._position.env_steps)

    def _refuse_changed_settings(self, saved: dict[str, object]) -> None:
        if change := forbidden_change(saved, self._config, self._folder.config):
            raise RunError(change)

    def _train(self) -> Waiting[None]:
        position, mirrored = self._position, self._mirror is not None
        batch = self._hub.send(Ask.BATCH, round=position.rounds, mirrored=mirrored)
        while position.env_steps < self._config.steps:
            if self._stop.is_set():
                raise StopRequested
            reply = yield from batch
            batch = self._hub.send(Ask.BATCH, round=position.rounds + 1, mirrored=mirrored)
            yield from self._publish(self._learn(reply))
            yield from self._record_evaluations(allowed_backlog=MAX_PENDING_EVALS)
            if time.monotonic() > self._checkpoint_at:
                yield from self._try_to_checkpoint()
        yield from self._record_evaluations(allowed_backlog=0)

    def _learn(self, reply: Message) -> np.ndarray:
        """Count a round, and update unless it is a warm-up round. Returns the batch's new priorities."""
        config, position, arrays = self._config, self._position, reply.arrays
        ended = arrays["round/ended"]  # each episode's return and length
        position.rounds += 1
        position.env_steps += int(arrays["round/steps"])
        position.episodes += len(ended)
        metrics = {} if config.is_ppo else {"epsilon": schedule.exploration(config, position.env_steps)}
        if len(ended):
            metrics |= dict(zip(("return_mean", "length_mean"), ended.mean(axis=0).tolist(), strict=True))
        priorities = _NO_PRIORITIES
        use_hardware(config)
        if self._mirror:
            self._mirror.write(arrays)
        if batch := group("batch", arrays):
            seed = derive_seed(config.seed, Stream.LEARNING, position.rounds)
            if config.has_plugin:  # which may draw from torch's generators
                torch.manual_seed(seed)
            sampled = self._mirror.batch(batch) if self._mirror else Batch.from_arrays(batch)
            newest = Batch.from_arrays(group("newest", arrays) or batch)
            lesson = Lesson(
                sampled, newest, position.env_steps, position.episodes, np.random.default_rng(seed)
            )
            with self._monitor.update_seconds.time():
                losses, priorities = self._algorithm.update(lesson)
            position.updates += 1
            metrics |= losses
        self._log.add_training(metrics)
        self._monitor.show_training(metrics)
        return priorities

    def _publish(self, priorities: np.ndarray) -> Waiting[None]:
        position = self._position
        evaluations = schedule.open_evaluations(self._config, position)
        if evaluations:
            self._kept.hold(self._present_policy(), position)
        if evaluations and position.rounds:
            self._log.write_training(position.env_steps, position.updates)
        tickets = [
            asdict(ticket) for ticket in schedule.training_tickets(self._config, position) + evaluations
        ]
        weights = self._algorithm.policy.weights()
        if broken := [name for name, values in weights.items() if not np.isfinite(values).all()]:
            raise FloatingPointError(f"an update overflowed {broken[0]}; a lower learning rate may help")
        arrays = {"priorities": priorities, **prefixed("weights", weights)}
        yield from self._hub.send(Ask.PUBLISH, arrays, version=position.rounds, tickets=tickets)

    def _record_evaluations(self, allowed_backlog: int) -> Waiting[None]:
        """Log the scores that are ready, in order, and wait for more while too many are pending."""
        pending = self._position.pending_evals
        while pending:
            reply = yield from self._hub.send(
                Ask.SCORES, step=pending[0]["step"], wait=len(pending) > allowed_backlog
            )
            if not reply.arrays:
                return
            point = pending.pop(0)
            means = self._log.write_evaluation(point, reply.arrays)
            self._kept.judge(point, means)
            self._monitor.show_evaluation(means)

    def _present_policy(self) -> PolicyFile:
        return PolicyFile.of(self._config, self._algorithm, self._algorithm.policy, self._position.env_steps)

    def _try_to_checkpoint(self) -> Waiting[None]:
        """A disk that is full for a moment need not end the run."""
        try:
            yield from self._checkpoint()
        except (RunError, OSError) as error:
            self._monitor.checkpoint_failures.inc()
            self._checkpoint_failures += 1
            if self._checkpoint_failures == MAX_CHECKPOINT_FAILURES:
                raise RunError(f"{MAX_CHECKPOINT_FAILURES} checkpoints in a row failed: {error}") from error
            log.error("a checkpoint failed, so the one before stands: %s", error)
            # Confirming that one frees the space of a snapshot that nothing refers to.
            yield from self._hub.send(Ask.COMMIT, name=(self._checkpoints.load() or {}).get("snapshot"))
            self._checkpoint_at = time.monotonic() + self._config.learner.checkpoint_seconds

    def _checkpoint(self) -> Waiting[None]:
        name = f"{self._position.rounds}-{self._hub.epoch}"
        yield from self._hub.send(Ask.SNAPSHOT, name=name)
        state = {
            "snapshot": name,
            "settings": used_settings(self._config),
            "position": asdict(self._position),
            "algorithm": self._algorithm.state_dict(),
            "log": self._log.state(),
            "policies": self._kept.prepare_commit(self._present_policy(), self._position),
        }
        self._checkpoints.commit(self._hub.epoch, state)
        self._kept.settle(self._position)
        self._committed, self._checkpoint_failures = asdict(self._position), 0
        yield from self._hub.send(Ask.COMMIT, name=name)
        self._checkpoint_at = time.monotonic() + self._config.learner.checkpoint_seconds
        self._monitor.checkpointed.set_to_current_time()
        log.info("checkpoint at step %d", self._position.env_steps)

    def _note_wait(self, on: str, seconds: float) -> None:
        self._monitor.add_wait(on, seconds)
        if self._is_started:
            self._monitor.report(self._position, self._log.last_eval)

    def _conclude(self, status: str) -> None:
        if status == "stopped":  # first too, since a stop has a deadline and drawing is slow
            self._summarise(status)
        from marlctl_learner.curves import draw_curves  # matplotlib would slow start-up

        draw_curves(self._folder, self._config)
        self._summarise(status)

    def _summarise(self, status: str) -> None:
        self._folder.write_summary(
            self._config,
            status,
            env_steps=self._position.env_steps,
            updates=self._position.updates,
            wall_seconds=self._log.wall_seconds,
            weights_sha256=weights_sha256(self._algorithm.policy.weights()),
            eval=self._log.last_eval,
        )
