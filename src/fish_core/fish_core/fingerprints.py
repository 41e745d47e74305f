"""Knows a file by its content, at a cost that does not grow with its size."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

BLOCKS = 64
BLOCK_BYTES = 1 << 16


def digest(chunks: Iterable[bytes]) -> str:
    summary = hashlib.sha256()
    for chunk in chunks:
        summary.update(chunk)
    return summary.hexdigest()[:32]


def fingerprint_file(path: Path) -> str:
    """Of the size and the whole content, or past 4 MiB of evenly spread blocks that include both ends."""
    size = path.stat().st_size
    with path.open("rb") as file:

        def block(number: int) -> bytes:
            file.seek(number * (size - BLOCK_BYTES) // (BLOCKS - 1))
            return file.read(BLOCK_BYTES)

        content = [file.read()] if size <= BLOCKS * BLOCK_BYTES else map(block, range(BLOCKS))
        return digest([b"%d:" % size, *content])
