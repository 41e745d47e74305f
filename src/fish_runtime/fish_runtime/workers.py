"""Where tasks are done: on this machine's threads, or on a cluster."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

Outcome = TypeVar("Outcome")
_Given = TypeVar("_Given", covariant=True)


class Fingerprinted(Protocol):
    def fingerprint(self) -> str: ...


class Needed(NamedTuple):
    """Footage that a task reads, which another machine must have under the same path."""

    path: Path
    source: Fingerprinted
    fingerprint: str


class Task(Protocol[_Given]):
    """It pickles, as does its outcome, and gives the same outcome wherever and however often it is done."""

    @property
    def footage(self) -> Sequence[Needed]: ...

    def __call__(self, threads: int, on_progress: Callable[[int], None], /) -> _Given:
        """`on_progress` hears the nanoseconds of footage done, and may raise to stop the work."""


class Workers:
    """This machine. `do` may be called from `slots` threads at once."""

    is_local = True

    def __init__(self, slots: int) -> None:
        self.slots = slots

    def do(self, task: Task[Outcome], threads: int, on_progress: Callable[[int], None]) -> Outcome:
        return task(threads, on_progress)
