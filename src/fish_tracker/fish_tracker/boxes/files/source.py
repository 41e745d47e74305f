"""A recording whose frames carry the boxes of its file."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from fish_core.errors import SourceError, TableError
from fish_core.frames import Event, Frame
from fish_core.sources import Fault, Source, Survey
from fish_tracker.boxes.files.fitting import Fitted, fit
from fish_tracker.boxes.files.timing import END_SLACK_FRAMES, overrun
from fish_tracker.settings import CountSettings


@dataclass(eq=False)
class BoxedSource:
    """The file is read afresh each time, so that a season's boxes are never in memory together."""

    recording: Source
    file: Path | str  # or why it has none
    settings: CountSettings
    _digest: str | None = None

    @property
    def path(self) -> Path:
        return self.recording.path

    def fingerprint(self) -> str:
        return self.recording.fingerprint()

    def seekable_ns(self) -> int:
        return self.recording.seekable_ns()

    def survey(self) -> Survey:
        digest = self._digest or self._fitted().digest()
        return replace(self._surveyed[0], detections=digest)

    def events(self, start_ns: int = 0, threads: int = 1) -> Generator[Event | Fault, None, None]:
        fitted, number, last_ns = self._fitted(), -1, None
        with closing(self.recording.events(start_ns, threads)) as events:
            for event in events:
                if isinstance(event, Frame):
                    before, number, last_ns = number, fitted.timing.number_of(event), event.time_ns
                    is_sampled = number != before and fitted.timing.was_looked_at(number)
                    boxes = fitted.at(number) if is_sampled else fitted.boxes[:0]
                    yield replace(event, boxes=boxes, is_sampled=is_sampled)
                else:
                    yield event
        # Not every recording says beforehand how many frames it has.
        if last_ns is not None and (last := int(fitted.numbers.max(initial=0))) > number + END_SLACK_FRAMES:
            yield Fault(last_ns, overrun(Path(self.file), last, number + 1))

    @cached_property
    def _surveyed(self) -> tuple[Survey, tuple[int, int]]:
        survey = self.recording.survey()
        with closing(self.recording.events()) as events:
            size = next((event.size for event in events if isinstance(event, Frame)), None)
        if size is None:
            raise SourceError(f"{self.path}: has no frame that can be read. Check that it plays.")
        return survey, size

    def _fitted(self) -> Fitted:
        if isinstance(self.file, str):
            raise SourceError(f"{self.path}: {self.file}")
        try:
            fitted = fit(self.file, *self._surveyed, self.settings)
        except TableError as error:
            raise SourceError(f"{self.path}: {error}") from error
        self._digest = self._digest or fitted.digest()
        if fitted.digest() != self._digest:
            raise SourceError(f"{self.path}: {self.file} changed during the run. Count into a new folder.")
        return fitted
