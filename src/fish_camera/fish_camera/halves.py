"""One camera's half of pictures that hold a stereo pair."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fish_core.fingerprints import digest
from fish_core.frames import Event, Frame, Image
from fish_core.sources import Fault, Source, Survey


def half_of(plane: Image, split: str, side: int) -> Image:
    """A view. Of an odd width or height, the middle line belongs to neither half."""
    is_across = split == "side_by_side"
    whole = plane.shape[is_across]
    part = slice(whole - whole // 2, None) if side else slice(whole // 2)
    return plane[:, part] if is_across else plane[part]


class Half:
    """A `Source`."""

    def __init__(self, whole: Source, split: str, side: int) -> None:
        self.whole, self._split, self._side = whole, split, side

    @property
    def path(self) -> Path:
        return self.whole.path

    def fingerprint(self) -> str:
        return digest([f"{self.whole.fingerprint()} {self._split} {self._side}".encode()])

    def survey(self) -> Survey:
        survey = self.whole.survey()
        return replace(survey, pixels=survey.pixels // 2)

    def seekable_ns(self) -> int:
        return self.whole.seekable_ns()

    def events(self, start_ns: int = 0, threads: int = 1) -> Generator[Event | Fault, None, None]:
        with closing(self.whole.events(start_ns, threads)) as events:
            yield from self.cut_from(events)

    def cut_from(self, events: Iterable[Event | Fault]) -> Generator[Event | Fault, None, None]:
        """Damage is the whole's, so only the left half tells of it."""
        for event in events:
            if isinstance(event, Frame):
                yield self.cut(event)
            elif not (self._side and isinstance(event, Fault)):
                yield event

    def cut(self, frame: Frame) -> Frame:
        return replace(frame, planes=tuple(half_of(plane, self._split, self._side) for plane in frame.planes))
