"""Small things that messages and listings share."""

import re
from pathlib import PurePath


def clock(seconds: float) -> str:
    """As a video player shows it: 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def natural_order(path: str | PurePath) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", str(path).casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], str(path)
