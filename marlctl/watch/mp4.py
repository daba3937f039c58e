"""An H.264 MP4, from frames piped to the ffmpeg that the mp4 extra brings."""

import itertools
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from marlctl_shared.errors import RunError
from marlctl_shared.extras import require_extra

_ENCODING = "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -movflags +faststart -f mp4"


def write_mp4(file: BinaryIO, frames: Iterator[Image.Image], frame_ms: int) -> None:
    require_extra("mp4", "MP4", "imageio_ffmpeg")
    from imageio_ffmpeg import get_ffmpeg_exe

    first = next(frames)
    source = f"-f rawvideo -pix_fmt rgb24 -s {first.width}x{first.height} -r 1000/{frame_ms} -i -"
    options = f"-v error -y {source} {_ENCODING}".split()
    # imageio-ffmpeg's own writer does not tell whether ffmpeg succeeded.
    command = [get_ffmpeg_exe(), *options, Path(file.name).absolute()]
    with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin is not None
        for frame in itertools.chain([first], frames):
            ffmpeg.stdin.write(frame.tobytes())
    if ffmpeg.returncode:
        raise RunError(f"ffmpeg failed with status {ffmpeg.returncode}, so nothing was written")
