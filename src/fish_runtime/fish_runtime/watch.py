"""Keeps a live pipeline fed from a camera that does not wait for it, and knows how that is going."""

import statistics
import time
from collections.abc import Callable
from typing import Literal

from fish_core.breaks import MAX_JITTER_NS
from fish_core.errors import SourceError
from fish_core.frames import NS_PER_S, Frame
from fish_core.results import Step
from fish_runtime.backlog import Arrival, Backlog
from fish_runtime.health import Health, Recent, Trouble
from fish_runtime.live import LiveRunner
from fish_runtime.settings import WatchSettings

State = Literal["starting", "no_images", "warming_up", "counting", "paused", "stopped"]

# Hears each frame with the Steps that it released; or None with the Steps that a stop released, if any.
Listener = Callable[[Frame | None, list[Step]], None]

IDLE_S = 0.1
MAX_AGE_NS = 5 * NS_PER_S  # an image whose stamp is further from this machine's clock may be a replay

TOO_SLOW = "Dropping images: this machine cannot keep up. Lower the camera's rate or size."
LOST = "Images are being lost on their way here. Use a reliable publisher and the large-image profile."
DISORDER = "Dropping images whose stamps do not advance. Check the camera's clock."
WENT_BACK = "Time went back, so tracks were ended."
REPLAY = "This time is already in the results, and is not counted again."
UNUSABLE = "The picture shows nothing to count in. Check the light and the glass."


class Watch:
    """One thread calls `run`. Another calls the rest, none of which blocks."""

    def __init__(self, live: LiveRunner, settings: WatchSettings, listener: Listener) -> None:
        self.state: State = "starting"
        self._live, self._listener, self._silent_after_s = live, listener, settings.silent_after_s
        self._backlog = Backlog(settings.queue_frames, settings.max_lag_s)
        self._is_paused = self._is_stopping = False
        self._pauses = self._pauses_done = 0
        self._last_ns: int | None = None
        self._arrived_s = self._decoded_s = time.monotonic()
        self._images = self._counted = self._refused = self._undecoded = self._thinned = 0
        self._rate, self._delays_s = Recent(), Recent()
        self._unreadable, self._loss, self._clock = Trouble(), Trouble(), Trouble()
        self._is_usable = True

    def offer(self, time_ns: int, decode: Callable[[int, int], Frame], lost_before: int = 0) -> None:
        """An image has come. `decode` may raise `SourceError`."""
        number, self._images = self._images + lost_before, self._images + lost_before + 1
        self._arrived_s = time.monotonic()
        self._rate.add()
        if self._is_paused:
            return
        if lost_before:
            self._refused += lost_before
            self._loss.note(LOST)
        if self._last_ns is not None and time_ns <= self._last_ns:
            if self._last_ns - time_ns <= MAX_JITTER_NS:
                self._refused += 1
                self._loss.note(DISORDER)
                return
            self._clock.note(WENT_BACK)
        self._last_ns, is_now = time_ns, abs(time.time_ns() - time_ns) < MAX_AGE_NS
        self._backlog.put(Arrival(number, time_ns, self._arrived_s, is_now, decode, self._pauses))

    def refuse(self, error: SourceError) -> None:
        """A message has come that is no image."""
        self._images, self._refused, self._arrived_s = self._images + 1, self._refused + 1, time.monotonic()
        self._unreadable.note(f"Cannot read an image: {error}")

    def pause(self) -> bool:
        """What has already come is still counted. False if it was paused before."""
        was_running, self._is_paused = not self._is_paused, True
        self._pauses += was_running
        return was_running

    def resume(self) -> bool:
        was_paused, self._is_paused = self._is_paused, False
        return was_paused

    def stop(self) -> None:
        """`run` returns once it has counted and saved all that has come."""
        self._is_stopping = True

    def run(self) -> None:
        self._arrived_s = time.monotonic()
        self._rest("no_images")
        while not self._is_stopping or self._backlog:
            if arrival := self._backlog.take(IDLE_S):
                self._count(arrival)
            elif self._is_paused:
                self._rest("paused")
            if self.state == "paused" and not self._is_paused:
                self._rest("no_images")
            is_silent = time.monotonic() - self._decoded_s > self._silent_after_s
            if is_silent and not self._backlog and not self._is_paused:
                self._rest("no_images")
        self._rest("stopped")

    def health(self, silence: Callable[[], str]) -> Health:
        """`silence` gives what to say if no image is coming."""
        if self._backlog.dropped > self._thinned:
            self._thinned = self._backlog.dropped
            self._loss.note(TOO_SLOW)
        delays_s = self._delays_s.values() or [0]
        values = {
            "state": self.state,
            "images_per_s": self._rate.per_s(),
            "images": self._images,
            "images_counted": self._counted,
            "images_dropped": self._refused + self._undecoded + self._thinned,
            "images_waiting": len(self._backlog),
            "latency_median_ms": round(1000 * statistics.median(delays_s), 1),
            "latency_max_ms": round(1000 * max(delays_s), 1),
        }
        if self.state == "starting":
            return Health("WARN", "Starting, and not yet counting. The first start compiles kernels.", values)
        if self._is_paused:
            return Health("WARN", "Paused. This is downtime.", values)
        if time.monotonic() - self._arrived_s > self._silent_after_s:
            return Health("ERROR", silence(), values)
        if error := self._unreadable.message:
            return Health("ERROR", error, values)
        warnings = [
            self._loss.message,
            self._clock.message,
            REPLAY * self._live.is_replay,
            UNUSABLE * (not self._is_usable),
        ]
        if any(warnings):
            return Health("WARN", " ".join(filter(None, warnings)), values)
        doing = {"counting": "Counting.", "warming_up": "Learning the background. Fish are counted after."}
        return Health("OK", doing.get(self.state, "Waiting for images."), values)

    def _count(self, arrival: Arrival) -> None:
        try:
            frame = arrival.decode(arrival.number, arrival.time_ns)
        except SourceError as error:
            self._unreadable.note(f"Cannot read an image: {error}")
            self._undecoded += 1
            return
        if arrival.after_pause != self._pauses_done:  # a pause may be over before its turn comes
            self._pauses_done = arrival.after_pause
            self._rest("paused")
        steps = self._live.push(frame, arrival.is_now)
        self.state = "counting" if self._live.is_warm else "warming_up"
        self._is_usable = steps[-1].usable if steps else True
        self._listener(frame, steps)
        self._counted += 1
        self._decoded_s = time.monotonic()
        self._delays_s.add(self._decoded_s - arrival.arrived_s)

    def _rest(self, state: State) -> None:
        if state != self.state:
            steps = self._live.pause()
            self.state = state
            self._listener(None, steps)
