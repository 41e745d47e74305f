"""Writes pictures as an MP4 that common players and browsers can show."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from fish_core.frames import NS_PER_S, Image

TICKS_PER_S = 90_000


def encode(path: Path, pictures: Iterable[tuple[int, Image]], threads: int = 1) -> None:
    """Each BGR picture keeps its own time, in nanoseconds. H.264 needs even sides, so an odd edge is cut."""
    tick, last_pts, reformatter = Fraction(1, TICKS_PER_S), -1, VideoReformatter()
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        options = {"preset": "veryfast", "crf": "23", "bf": "0", "rc-lookahead": "0"}
        stream = container.add_stream("libx264", options=options)
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_count = "yuv420p", threads
        stream.time_base = encoder.time_base = tick
        for time_ns, picture in pictures:
            height, width = picture.shape[0] // 2 * 2, picture.shape[1] // 2 * 2
            if last_pts < 0:
                encoder.width, encoder.height = width, height
            frame = av.VideoFrame.from_ndarray(picture[:height, :width], "bgr24")
            frame = reformatter.reformat(frame, format="yuv420p")
            frame.pts = last_pts = max(round(time_ns * TICKS_PER_S / NS_PER_S), last_pts + 1)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
