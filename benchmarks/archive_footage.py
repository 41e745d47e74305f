"""Archives made from a little footage, and the command with shorter segments so that they have many seams.

python benchmarks/archive_footage.py SEGMENT_S count ...
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, pairwise
from pathlib import Path
from unittest.mock import patch

import av

from fish_core.frames import NS_PER_S
from fish_sim import random_ladder, write_video

DAWN = datetime(2025, 6, 1, 6)


def simulated(
    path: Path, seconds: float, size: tuple[int, int], fps: int, preset: str = "clear", seed: int = 300
) -> Path:
    return write_video(random_ladder(preset, seed, seconds, size=size, fps=fps), path)


def stamped(folder: Path, start_s: float, ending: str = "") -> Path:
    return folder / f"weir_{DAWN + timedelta(seconds=start_s):%Y%m%d_%H%M%S}{ending}.mp4"


def looped(clip: Path, path: Path, laps: int = 1) -> Path:
    """With no encoding. Its name is in its header, so that it is no copy of another."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as made:
        made.metadata["title"] = str(path)
        for lap in range(laps):
            with av.open(str(clip)) as given:
                video = given.streams.video[0]
                stream = made.streams.video[0] if lap else made.add_stream_from_template(video)
                for packet in (each for each in given.demux(video) if each.size):
                    packet.pts, packet.dts = (
                        each + lap * video.duration for each in (packet.pts, packet.dts)
                    )
                    packet.stream = stream
                    made.mux(packet)
    return path


def frames_and_rate(video: Path) -> tuple[int, float]:
    with av.open(str(video)) as given:
        return given.streams.video[0].frames, float(given.streams.video[0].average_rate)


def cut(video: Path, cuts: Sequence[int], folder: Path, crf: int) -> list[Path]:
    """Into part_000.mp4 and so on, before these frames. A `crf` of 0 loses nothing."""
    folder.mkdir(parents=True)
    paths = [folder / f"part_{number:03}.mp4" for number in range(len(cuts) + 1)]
    with av.open(str(video)) as given:
        whole = given.streams.video[0]
        pictures, rate = given.decode(whole), whole.average_rate
        for path, (start, end) in zip(paths, pairwise([0, *cuts, whole.frames]), strict=True):
            with av.open(str(path), "w") as made:
                stream = made.add_stream("libx264", rate, {"crf": str(crf), "preset": "ultrafast", "g": "25"})
                encoder = stream.codec_context
                encoder.width, encoder.height, encoder.thread_count = whole.width, whole.height, 1
                for index, picture in enumerate(islice(pictures, end - start)):
                    picture.pts, picture.time_base, picture.pict_type = index, 1 / rate, 0
                    made.mux(stream.encode(picture))
                made.mux(stream.encode())
    return paths


@contextmanager
def segments_of(seconds: float) -> Iterator[None]:
    from fishgauge import counting

    job_for, segment_ns = counting.job_for, round(seconds * NS_PER_S)
    with patch.object(
        counting, "job_for", lambda settings: replace(job_for(settings), segment_ns=segment_ns)
    ):
        yield


if __name__ == "__main__":
    from fishgauge.cli import main

    with segments_of(float(sys.argv.pop(1))):
        main()
