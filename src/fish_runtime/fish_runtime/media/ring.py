"""The last minutes of a live stream, in bounded memory, and the files that are made of them."""

from collections.abc import Collection, Iterator
from typing import cast

import cv2
import numpy as np

from fish_core.frames import NS_PER_S, Frame, Image
from fish_core.pairs import Pair
from fish_runtime.media.clip_file import as_mp4
from fish_runtime.media.film import Film
from fish_runtime.media.subjects import REACH_NS, Subject, live_pair_names
from fish_runtime.media.thumbnails import raw_jpegs, thumbnail

DEPTH_NS = 130 * NS_PER_S  # the longest warm-up, the longest max_gap_s, and a clip
MOST_FILM_BYTES = 48_000_000
MOST_PAIR_BYTES = 96_000_000


class Ring:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._film: Film | None = None
        self._pairs: dict[int, tuple[bytes, bytes]] = {}  # by time, the oldest first
        self._pair_bytes = 0

    def film(self, frame: Frame, spared_ns: Collection[int]) -> None:
        film = self._film = self._film or Film(frame.size)
        film.add(frame)
        if len(film.takes[-1].shots) == 1:
            spans = [(time_ns - REACH_NS, time_ns + REACH_NS) for time_ns in spared_ns]
            film.forget(frame.time_ns - DEPTH_NS, MOST_FILM_BYTES, spans)

    def hold(self, pair: Pair) -> None:
        time_ns, pairs = pair.left.time_ns, self._pairs
        self._pair_bytes -= sum(map(len, pairs.get(time_ns, ())))  # a driver may repeat a stamp
        pairs[time_ns] = raw_jpegs(pair)
        self._pair_bytes += sum(map(len, pairs[time_ns]))
        while pairs and (self._pair_bytes > MOST_PAIR_BYTES or next(iter(pairs)) < time_ns - DEPTH_NS):
            self._pair_bytes -= sum(map(len, pairs.pop(next(iter(pairs)))))

    def files_of(self, subject: Subject) -> Iterator[tuple[str, bytes]]:
        """The name and content of each. None if its moment is no longer held."""
        film, moment_ns = self._film, subject.moment_ns
        if not film or not (shown := film.picture_at(moment_ns)):
            return
        clip_name, thumbnail_name = subject.live_names()
        if takes := film.between(*subject.span_ns):
            yield clip_name, as_mp4(takes, film.picture_size)
        if pair := self._pairs.get(moment_ns):
            yield from zip(live_pair_names(subject.source_id, moment_ns), pair, strict=True)
            shown = moment_ns, cast(Image, cv2.imdecode(np.frombuffer(pair[0], np.uint8), cv2.IMREAD_COLOR))
        yield thumbnail_name, thumbnail(subject, *shown, film.picture_size)
