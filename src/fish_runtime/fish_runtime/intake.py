"""Compares the recordings given with those in the store, to find what is left to do."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fish_core.errors import SourceError
from fish_core.frames import NS_PER_S
from fish_core.sources import Source, Survey
from fish_runtime.store.reader import Reader, StoredSource
from fish_runtime.store.writer import storable


@dataclass(eq=False)
class Recording:
    source: Source
    fingerprint: str
    survey: Survey
    stored: StoredSource | None = None
    from_ns: int | None = 0  # where work resumes; None if none is left
    replaces: StoredSource | None = None  # the same file, when it was shorter or damaged

    @property
    def stored_path(self) -> str:
        return stored_path(self.source.path)


def stored_path(path: Path) -> str:
    """A link keeps its own name, and "." takes its folder's."""
    return storable(str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name))


@dataclass
class Intake:
    recordings: list[Recording] = field(default_factory=list)  # each content once
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@contextmanager
def looking_at(sources: Sequence[Source]) -> Iterator[Iterator[Recording | SourceError]]:
    """Starts at once on a thread of its own, so the caller can do something else meanwhile."""
    pool = ThreadPoolExecutor(1)
    try:
        looked_at = pool.map(_look_at, sources)
        pool.shutdown(wait=False)  # its memory is free for the workers once it is done
        yield looked_at
    finally:
        pool.shutdown(cancel_futures=True)


def _look_at(source: Source) -> Recording | SourceError:
    try:
        return Recording(source, source.fingerprint(), source.survey())
    except SourceError as error:
        return error


def take_in(looked_at: Iterable[Recording | SourceError], store: Reader) -> Intake:
    intake, first_with = Intake(), dict[str, str]()
    for recording in looked_at:
        try:
            if isinstance(recording, SourceError):
                raise recording
            _compare(recording, store)
        except SourceError as error:
            intake.problems.append(str(error))
            continue
        if recording.fingerprint not in first_with:
            first_with[recording.fingerprint] = (
                recording.stored.path if recording.stored else recording.stored_path
            )
            intake.recordings.append(recording)
        if (first := first_with[recording.fingerprint]) != recording.stored_path:
            intake.notes.append(f"{recording.source.path}: the same as {first}, so it is not counted twice.")
    return intake


def has_grown(earlier: StoredSource, watched_until_ns: int, survey: Survey) -> bool:
    """Whether what now has a stored recording's name is that recording, made longer or repaired."""
    is_shorter = survey.duration_ns and survey.duration_ns < watched_until_ns - NS_PER_S
    return not is_shorter and earlier.opening == survey.opening


def _compare(recording: Recording, store: Reader) -> None:
    path, survey = recording.source.path, recording.survey
    if stored := store.source_with(recording.fingerprint):
        if stored.assumed_fps != survey.assumed_fps:
            raise SourceError(
                f"{path}: was counted here with --fps {stored.assumed_fps}. "
                "Give the same, or choose another --out folder."
            )
        recording.stored, recording.from_ns = stored, store.segments(stored.id)[-1].end_ns
    elif earlier := store.source_at(recording.stored_path):
        if (watched := store.effort(earlier.id)) and not has_grown(earlier, watched[-1].end_ns, survey):
            raise SourceError(
                f"{path}: is not the recording that was counted here under this name. "
                "Rename it if it is new footage; otherwise choose another --out folder."
            )
        recording.replaces = earlier
