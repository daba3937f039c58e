"""CPU time of one update on 128 episodes of 6h_vs_8z's shape: one of 80 steps, the rest of 20 to 60.

Every update gets a new batch of new lengths, on one thread. The figure is the median after three warm-up
updates, as in `peers/pymarl2_update.py`. A GPU is timed by the wall clock, with the rows in its mirror.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

from beside import time_peer
from marlctl.process import tune_process

tune_process()

import numpy as np  # noqa: E402

from marlctl import settings  # noqa: E402
from marlctl_learner.algorithms import make_algorithm  # noqa: E402
from marlctl_learner.algorithms.base import Lesson  # noqa: E402
from marlctl_learner.algorithms.trial import made_up_batch  # noqa: E402
from marlctl_learner.hardware import use_hardware  # noqa: E402
from marlctl_learner.mirror import Mirror  # noqa: E402
from marlctl_shared.config import RunConfig  # noqa: E402
from marlctl_shared.envs import env_spec  # noqa: E402
from marlctl_shared.experience import Batch  # noqa: E402
from marlctl_shared.wire import prefixed  # noqa: E402

WARM_UP = 3


def random_batch(config: RunConfig, rng: np.random.Generator) -> Batch:
    steps = np.sort([80, *rng.integers(20, 61, config.replay.batch_episodes - 1)])[::-1].copy()
    return made_up_batch(config, env_spec(config.env), steps, rng)


def in_mirror(batch: Batch, mirror: Mirror) -> Batch:
    rows = np.arange(len(batch.fields["obs"]))
    mirror.write(prefixed("written", {"rows": rows, **prefixed("fields", batch.fields)}))
    return mirror.batch(batch._replace(pool_rows=batch.row_at).as_arrays())


def update_ms(config: RunConfig, updates: int, mirrored: bool) -> float:
    use_hardware(config)
    algorithm, rng = make_algorithm(config, env_spec(config.env)), np.random.default_rng(0)
    clock = time.process_time if config.learner.device == "cpu" else time.perf_counter
    mirror, seconds = mirrored and Mirror(config, env_spec(config.env)), []
    for update in range(WARM_UP + updates):
        batch = random_batch(config, rng)
        batch = in_mirror(batch, mirror) if mirror else batch
        start = clock()
        algorithm.update(Lesson(batch, batch, 0, update * config.collection.episodes_per_round, rng))
        seconds.append(clock() - start)
    return 1000 * statistics.median(seconds[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algos", nargs="*", default=["qmix", "qicm"], metavar="ALGO")
    parser.add_argument("--pymarl2", type=Path, metavar="CHECKOUT", help="time PyMARL2's QMIX too")
    parser.add_argument("--device", default="cpu", help="cuda is timed by the wall clock")
    parser.add_argument("--updates", type=int, default=60)
    options = parser.parse_args()

    peer_ms = None
    if options.pymarl2:
        device = f"--device={options.device}"
        peer_ms = time_peer("pymarl2_update.py", options.pymarl2, sys.executable, device)["update_ms"]
        print(f"{'PyMARL2 qmix':<14}{'float32':<9}{peer_ms:>6.1f} ms")
    for algo in options.algos:
        flags = {
            "algo": algo,
            "env.task": "6h_vs_8z",
            "replay.batch_episodes": 128,  # as the peer has, and not the map's own
            "collection.episodes_per_round": 8,
            "env.engine": "embedded",
            "learner.device": options.device,
            "learner.threads": 1,
        }
        choices = (
            settings.resolve(None, [f"learner.precision={name}"], flags) for name in ("auto", "float32")
        )
        for config in {
            each.learner.precision: each for each in map(settings.fit_to_machine, choices)
        }.values():
            ours = update_ms(config, options.updates, mirrored=options.device == "cuda")
            ratio = f"{peer_ms / ours:>6.1f}x" if peer_ms and algo == "qmix" else ""
            print(f"{algo:<14}{config.learner.precision:<9}{ours:>6.1f} ms{ratio}", flush=True)


if __name__ == "__main__":
    main()
