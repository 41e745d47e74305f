"""One frame with the window drawn on it."""

import zlib
from pathlib import Path

import cv2

from fish_core.frames import Frame
from fish_core.window import Window
from fish_runtime.media import PREVIEW_NAME
from fish_runtime.media.overlay import draw_window
from fish_runtime.outputs import not_ours, replacing
from fish_runtime.store.schema import explained

# A preview makes no results.db to remember it, so a PNG text chunk marks it as ours.
_TEXT = b"tEXtSoftware\0fishgauge"
_MARK = (len(_TEXT) - 4).to_bytes(4, "big") + _TEXT + zlib.crc32(_TEXT).to_bytes(4, "big")
_HEADER_BYTES = 33  # the signature and the IHDR chunk


def write_preview(folder: Path, frame: Frame, window: Window) -> Path:
    path, picture = folder / PREVIEW_NAME, frame.bgr()
    with explained(path):
        if path.exists() and not path.read_bytes().startswith(_MARK, _HEADER_BYTES):
            raise not_ours(path)
    draw_window(picture, window)
    png = cv2.imencode(".png", picture)[1].tobytes()
    with replacing(path) as draft:
        draft.write_bytes(png[:_HEADER_BYTES] + _MARK + png[_HEADER_BYTES:])
    return path
