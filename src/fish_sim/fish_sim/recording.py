"""Writes frames as a camera's recorder would."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av
import cv2

from fish_core.frames import Frame

_REPEATABLE = "cpu-independent=1"  # without it, the same frames can give other bytes on a second run


class Footage(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def fps(self) -> float: ...

    def frames(self) -> Iterable[Frame]: ...


def write_video(footage: Footage, path: Path, crf: int = 20) -> Path:
    """H.264, in the container that the suffix names. The same footage gives the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(
            "libx264",
            rate=Fraction(footage.fps).limit_denominator(1001),
            options={"crf": str(crf), "preset": "veryfast", "threads": "1", "x264-params": _REPEATABLE},
        )
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height = footage.size
        # Subsampled chrominance needs even sides.
        encoder.pix_fmt = "yuv444p" if encoder.width % 2 or encoder.height % 2 else "yuv420p"
        for frame in footage.frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.bgr(), format="bgr24")))
        container.mux(stream.encode())
    return path


def write_images(footage: Footage, folder: Path, suffix: str = ".png") -> Path:
    """One image a frame, named by its index."""
    folder.mkdir(parents=True, exist_ok=True)
    for frame in footage.frames():
        _, encoded = cv2.imencode(suffix, frame.bgr())
        (folder / f"{frame.index:06d}{suffix}").write_bytes(encoded.tobytes())
    return folder
