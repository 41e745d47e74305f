"""Marks along a recording's start that stay the same as it grows. They see past a black or still opening.

A mark is a frame's number and a checksum of all up to it. Marks are spaced by new content, so frames that
repeat earlier ones bring none, however long they last.
"""

from collections.abc import Iterable
from itertools import pairwise
from zlib import crc32

MOST_BYTES = 1 << 22  # of new content
OPENING_STEP = 4  # frames between marks in the opening, for a file that has yet to hold all of that
SPACING = 1.25  # between marks, as a ratio of that content


def lead_of(frames: Iterable[tuple[bytes, int]], opening: int) -> str:
    """From each frame's content and its size in bytes. The first `opening` do not count as content."""
    marks, seen, checksum, new_bytes, marked_bytes = [], set(), 0, 0, 0
    # The last is left out, as it may be half written.
    for number, ((content, size), _) in enumerate(pairwise(frames)):
        own = crc32(content)
        checksum = crc32(own.to_bytes(4, "big"), checksum)
        new_bytes += size * (number >= opening and own not in seen)
        seen.add(own)
        if new_bytes > SPACING * marked_bytes or (number < opening and number % OPENING_STEP == 0):
            marks.append(f"{number}:{checksum & 0xFFFF:x}")
            marked_bytes = new_bytes
        if new_bytes > MOST_BYTES:
            break
    return " ".join(marks)


def leads_agree(one: str, other: str, frames: float) -> bool:
    """Whether they are the same as far as both go, within the first `frames`."""
    pairs = zip(one.split(), other.split(), strict=False)
    return all(a == b for a, b in pairs if min(_frame(a), _frame(b)) < frames)


def start_alike(one: str, other: str) -> bool:
    """Whether their first frames are known, and the same."""
    return bool(one) and one.split()[:1] == other.split()[:1]


def _frame(mark: str) -> int:
    return int(mark.partition(":")[0])
