"""A recorder that goes round reuses its names. Each later use is stored as if in a folder of its own.

So rec/0001.mp4 is followed by "rec/(use 2)/0001.mp4": tables and clock corrections tell the two apart, and
each round's files are one timeline.
"""

import re
from pathlib import PurePath

from fish_runtime.store.reader import Reader, StoredSource

_USE = re.compile(r"\(use (\d+)\)[/\\](?=[^/\\]+$)")


def path_on_disk(stored_path: str) -> str:
    return _USE.sub("", stored_path)


def next_use(stored_path: str) -> str:
    use, path = _USE.search(stored_path), PurePath(path_on_disk(stored_path))
    return str(path.parent / f"(use {int(use[1]) + 1 if use else 2})" / path.name)


def last_at(store: Reader, path: str) -> StoredSource | None:
    """The latest recording to have been stored from this path."""
    last = store.source_at(path)
    while last and (later := store.source_at(next_use(last.path))):
        last = later
    return last
