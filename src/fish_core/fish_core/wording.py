"""Small things that messages and listings share."""

import re
from pathlib import PurePath


def clock(seconds: float) -> str:
    """As a video player shows it: 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def and_more(first: object, count: int) -> str:
    """The first of `count` things stands for them all."""
    return f"{first} and {count - 1:,} more" if count > 1 else str(first)


def natural_order(path: str | PurePath) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", str(path).casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], str(path)
