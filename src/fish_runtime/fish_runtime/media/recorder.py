"""Saves clips of a live stream, on a thread of its own. It may lose a clip, and never holds up a count."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from fish_core.errors import FishgaugeError
from fish_core.frames import Frame
from fish_core.pairs import Pair
from fish_runtime.health import Trouble
from fish_runtime.media.film import LEAST_STEP_NS
from fish_runtime.media.ring import Ring
from fish_runtime.media.shelf import Shelf
from fish_runtime.media.subjects import LIVE_FOLDER, Subject

MOST_WAITING = 256
MOST_WAITING_BYTES = 100_000_000
CHECK_DISK_EVERY = 100  # chores; something else may be filling it
CLOSING_S = 4.0  # ros2 launch waits five before it insists
NICENESS = 10


class Recorder:
    """The stream's thread calls it, and no call blocks."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.saved = self.lost = 0
        self.trouble = Trouble()
        self._ring, self._shown_ns = Ring(), -LEAST_STEP_NS
        self._chores = deque[tuple[Callable[[], object], int]]()  # each with the bytes that it holds
        self._waiting_bytes, self._is_closing, self._changed = 0, False, threading.Condition()
        self._thread = threading.Thread(target=self._work, args=(folder, most_bytes), daemon=True)
        self._thread.start()

    def film(self, frame: Frame, spared_ns: Collection[int] = ()) -> None:
        """What lies around the `spared_ns` is kept for as long as they are given."""
        if frame.time_ns - self._shown_ns >= LEAST_STEP_NS and self._offer(
            partial(self._ring.film, frame, spared_ns), frame
        ):
            self._shown_ns = frame.time_ns

    def hold(self, pair: Pair) -> None:
        """At full size, as it may prove to be a fish's best view."""
        self._offer(partial(self._ring.hold, pair), *pair.frames)

    def save(self, subject: Subject) -> None:
        if len(self._chores) < 8 * MOST_WAITING:
            self._add(partial(self._save, subject))
        else:  # the disk has stalled
            self.lost += 1

    def start_afresh(self) -> None:
        """After a break, once the tracks that it ended have been saved."""
        if self._shown_ns != -LEAST_STEP_NS:
            self._shown_ns = -LEAST_STEP_NS
            self._add(self._ring.clear)

    def wait(self, timeout_s: float | None = None) -> None:
        """Until all that was given is done."""
        with self._changed:
            self._changed.wait_for(lambda: not self._chores, timeout_s)

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
        self._thread.join(CLOSING_S)

    def _offer(self, chore: Callable[[], object], *frames: Frame) -> bool:
        size_bytes = sum(plane.nbytes for frame in frames for plane in frame.planes)
        if has_room := len(self._chores) < MOST_WAITING and self._waiting_bytes < MOST_WAITING_BYTES:
            self._add(chore, size_bytes)
        return has_room

    def _add(self, chore: Callable[[], object], size_bytes: int = 0) -> None:
        with self._changed:
            self._chores.append((chore, size_bytes))
            self._waiting_bytes += size_bytes
            self._changed.notify_all()

    def _work(self, folder: Path, most_bytes: int) -> None:
        if sys.platform == "linux":  # where each thread has a priority of its own
            with suppress(OSError):
                os.nice(NICENESS)
        self._shelf, done = Shelf(folder, most_bytes), 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._chores or self._is_closing)
                if not self._chores:
                    return
            with self._noting_trouble():
                self._chores[0][0]()
            if not (done := (done + 1) % CHECK_DISK_EVERY):
                with self._noting_trouble():
                    self._shelf.make_room()
            with self._changed:
                self._waiting_bytes -= self._chores.popleft()[1]
                self._changed.notify_all()

    def _save(self, subject: Subject) -> None:
        is_saved = False
        try:
            for name, content in self._ring.files_of(subject):
                self._shelf.put(name, content)
                is_saved = True
        finally:
            self.saved, self.lost = self.saved + is_saved, self.lost + (not is_saved)

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever it is, the next clip may fare better
            # The operator's message is logged whenever it changes, so it leaves out the file's name.
            cause = str(error).partition(": ")[2] if isinstance(error, FishgaugeError) else repr(error)
            self.trouble.note(f"Results are stored, but clips are not being saved: {cause}")


@contextmanager
def recording_clips(out: Path, clips_gb: float) -> Iterator[Recorder | None]:
    """None if clips are off."""
    recorder = Recorder(out / LIVE_FOLDER, round(clips_gb * 1e9)) if clips_gb else None
    try:
        yield recorder
    finally:
        if recorder:
            recorder.close()
