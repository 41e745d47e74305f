"""Frees the shared memory of our nodes that were killed. Fast DDS would keep 70 MB of each till a reboot."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
MARK = "fishgauge_"  # before a segment's name, on an empty file that says it is ours
_SEGMENT = r"fast(?:rtps|dds)_[0-9a-f]{16}"


@contextmanager
def tidy_shared_memory() -> Iterator[None]:
    """Enter once the node is made."""
    for mark in SHARED_MEMORY.glob(f"{MARK}fast*"):
        with suppress(OSError):  # its node is alive, or is another user's
            _free(mark)
    marks = [SHARED_MEMORY / f"{MARK}{name}" for name in _own_segments()]
    with suppress(OSError):
        for mark in marks:
            mark.touch()
    try:
        yield
    finally:
        for mark in marks:
            mark.unlink(missing_ok=True)


def _free(mark: Path) -> None:
    """A segment's owner holds a lock on the file beside it for as long as it lives."""
    if re.fullmatch(_SEGMENT, name := mark.name.removeprefix(MARK)):
        lock_path = SHARED_MEMORY / f"{name}_el"
        with suppress(FileNotFoundError), lock_path.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (SHARED_MEMORY / name).unlink(missing_ok=True)
            lock_path.unlink()
        mark.unlink()


def _own_segments() -> Iterator[str]:
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            if held := re.fullmatch(f"{SHARED_MEMORY}/({_SEGMENT})_el", str(link.readlink())):
                yield held[1]
