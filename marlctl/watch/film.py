"""From a policy to a film: episodes, drawn by their engine's scene, under a caption."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from marlctl.playing.playback import greedy_lane
from marlctl.playing.trained import Trained
from marlctl.watch.caption import Caption
from marlctl.watch.gif import write_gif
from marlctl.watch.mp4 import write_mp4
from marlctl.watch.scene import Scene
from marlctl_shared.config import EnvSettings
from marlctl_shared.envs.labels import conditions
from marlctl_shared.files import replacing
from marlctl_shared.lane import Moment
from marlctl_shared.seeds import Stream, derive_seed

_ENDING_MS = 1500
_WRITERS = {"gif": write_gif, "mp4": write_mp4}


def write_film(
    trained: Trained, path: Path, file_format: str, seed: int, episodes: int, max_steps: int | None
) -> None:
    scene = make_scene(trained.config.env)
    with replacing(path) as file:
        _WRITERS[file_format](file, _frames(trained, scene, seed, episodes, max_steps), scene.frame_ms)


def make_scene(settings: EnvSettings) -> Scene:
    """Each imports its own engine's libraries."""
    if settings.is_battle:
        from marlctl.watch.battle import BattleScene

        return BattleScene(settings)
    if settings.engine == "mujoco":
        from marlctl.watch.robot import RobotScene

        return RobotScene(settings)
    if settings.engine in ("drones", "aviary"):
        from marlctl.watch.flight import FlightScene

        return FlightScene(settings)
    from marlctl.watch.rendered import RenderedScene

    return RenderedScene(settings)


def _frames(
    trained: Trained, scene: Scene, seed: int, episodes: int, max_steps: int | None
) -> Iterator[Image.Image]:
    config = trained.config
    caption = Caption(
        f"{config.algo} on {config.env.task}, after {trained.env_steps:,} steps",
        ", ".join(conditions(config.env)),
    )
    for episode in range(episodes):
        lane = greedy_lane(trained, scene.env, derive_seed(seed, Stream.EVALUATION, episode))
        place = f"episode {episode + 1}, " * (episodes > 1)
        for step, picture in scene.pictures(_cut_short(lane.play(), max_steps)):
            yield caption.around(picture, f"{place}step {step}")
        ending = scene.ending() if lane.ended else "Stopped"
        outcome = f"{ending} after {lane.lengths[0]:,} steps, return {lane.returns[0]:z,.1f}"
        print(f"Episode {episode + 1} in the {caption.conditions}: {outcome}.")
        last = caption.around(picture, f"{place}step {step}", outcome)
        yield from itertools.repeat(last, max(_ENDING_MS // scene.frame_ms, 1))


def _cut_short(moments: Iterator[Moment], max_steps: int | None) -> Iterator[Moment]:
    for step, moment in enumerate(moments):
        if step == max_steps and moment.decision:
            yield moment._replace(decision={})
            return
        yield moment
