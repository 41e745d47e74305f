"""The footage that `measure` works on, with its progress, its notes and its video."""

from collections.abc import Collection, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from fish_calibration.rig import Rig
from fish_camera.stereo import Recordings, StereoEvent, StereoSource, open_stereo
from fish_camera.stereo_settings import StereoSettings
from fish_core.frames import NS_PER_S
from fish_core.pairs import Pair
from fish_core.wording import clock
from fish_pdm import alignment
from fish_runtime.batch import Progress
from fish_runtime.media import MEASURED_SUFFIX
from fish_runtime.media.encoder import encode
from fish_runtime.media.pen import measured_pictures
from fish_runtime.outputs import output
from fish_runtime.pen.recording import PenRecording
from fish_runtime.store.pen_writer import PenWriter
from fishgauge.options import AnyPath

ASSUMED_FPS = 15.0
ASSUMED_RATE = (
    f"its images are a film's frames, and were taken as {ASSUMED_FPS:g} a second, so its times are a guess. "
    "Give the true rate with --fps."
)


@dataclass
class Footage:
    source: StereoSource
    recording: PenRecording
    threads: int
    progress: Progress
    notes: list[str] = field(default_factory=list)
    offset_s: float = 0.0  # between the cameras, as `align` found it

    def align(self, rig: Rig) -> None:
        """Put the cameras in step. It refuses footage that would give wrong sizes."""
        self.progress("Checking the cameras", 0, 0)
        found, recording = alignment.align(self.source, rig), self.recording
        self.source, self.offset_s = found.source, found.offset_s
        recording.circumstances = recording.circumstances._replace(timing_error=found.length_error)
        recording.drift_error = found.calibration_error
        recording.cautions |= {f"alignment {n}": line for n, line in enumerate(found.notes + found.warnings)}

    def events(
        self, start_ns: int = 0, only: Collection[int] | None = None
    ) -> Generator[StereoEvent, None, None]:
        """What the pairing found is noted once they end."""
        yield from self._read("Measuring", start_ns, only)
        report = self.source.report()
        self.recording.cautions |= {f"pairing {n}": warning for n, warning in enumerate(report.warnings)}
        if any(report.unpaired) or report.worst_skew_ns > NS_PER_S // 1000:
            self.notes.append(f"From {clock(start_ns / NS_PER_S)} on: " * bool(start_ns) + str(report))

    def draw(self, writer: PenWriter) -> Path:
        assert self.recording.stored
        name = self.recording.label + MEASURED_SUFFIX
        with output(writer, name) as draft, closing(self._read("Drawing", 0, None)) as events:
            pairs = (event for event in events if isinstance(event, Pair))
            encode(draft, measured_pictures(pairs, writer, self.recording.stored.id), self.threads)
        return writer.folder / name

    def _read(
        self, doing: str, start_ns: int, only: Collection[int] | None
    ) -> Generator[StereoEvent, None, None]:
        survey = self.recording.survey
        total_s = survey.frames if self.source.stills else (survey.duration_ns or 0) / NS_PER_S
        with closing(self.source.events(self.threads, start_ns, only)) as events:
            for event in events:
                if isinstance(event, Pair):
                    done_s = event.left.time_ns / NS_PER_S
                    self.progress(doing, done_s, max(total_s, done_s))
                yield event


def as_film(left: AnyPath, right: AnyPath | None, settings: StereoSettings, rig: Rig) -> StereoSource | None:
    """Stills that prove to be a film's frames, in which each fish would otherwise count many times."""
    film = open_stereo(left, right, replace(settings, fps=ASSUMED_FPS))
    return film if isinstance(film, Recordings) and alignment.is_film(film, rig) else None


class Work(Protocol):
    def do(self, footage: Footage, writer: PenWriter) -> None:
        """All that is left of the recording, committed as it goes."""
