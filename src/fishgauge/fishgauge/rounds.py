"""What `count` and `measure` share: their messages, their outputs, and following a folder."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from fish_camera.settling import SettlingVideos
from fish_core.errors import SettingsError, StoreError
from fish_runtime.batch import Progress
from fish_runtime.clocks.keeping import facts_in, keep_clocks, keep_facts
from fish_runtime.settings import ClockSettings
from fish_runtime.store.reader import Reader
from fish_runtime.store.site_store import connection_of
from fish_runtime.store.writer import Writer
from fishgauge import __version__

POLL_S = 0.5
CLOCKS_EVERY_S = 300
REWRITING_SHARE = 0.02  # of a watch's time may go on each output


@dataclass(frozen=True)
class Asked:
    """What a run does beyond its settings."""

    video: bool = False
    show_likelihood: bool = False
    watch: bool = False
    recount: bool = False
    progress: Progress = lambda doing, done_s, total_s: None
    tell: Callable[[str], None] = lambda line: None  # hears each message as it comes, while watching

    def check(self, clocks: ClockSettings) -> None:
        if self.watch and clocks.start:
            raise SettingsError("--start is the time of one recording, so it cannot go with --watch.")
        if self.watch and self.recount:
            raise SettingsError(
                "A restarted watch would recount every time. Run --recount first, then --watch."
            )


@dataclass
class Messages:
    asked: Asked
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, problems: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
        for label, kept, lines in (("Note", self.notes, notes), ("Problem", self.problems, problems)):
            for line in lines:
                kept.append(line)
                if self.asked.watch:
                    self.asked.tell(f"{label}: {line}")

    def withdraw(self, paths: Iterable[Path]) -> None:
        """The problems of files that have changed since."""
        names = set(map(str, paths))
        self.problems = [line for line in self.problems if line.partition(": ")[0] not in names]


class Outputs:
    """Files that are rewritten whole. As they grow, a watch rewrites each less often."""

    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._rested_at: dict[Callable[[], object], float] = {}
        self._stale: list[Callable[[], object]] = []

    def __len__(self) -> int:
        return len(self._rested_at)

    def add(self, *writes: Callable[[], object]) -> None:
        self._rested_at |= dict.fromkeys(writes, 0.0)

    def outdate(self) -> None:
        self._stale = list(self._rested_at)

    def refresh(self) -> None:
        """One that cannot be written, as when a spreadsheet holds it, is tried again later."""
        for write in [each for each in self._stale if time.monotonic() >= self._rested_at[each]]:
            started = time.monotonic()
            try:
                write()
                self._stale.remove(write)
            except StoreError as error:
                self._messages.asked.tell(f"Note: {error}")
            self._rested_at[write] = started + (time.monotonic() - started) / REWRITING_SHARE

    @contextmanager
    def written_at_the_end(self) -> Iterator[None]:
        """However the work ends. One that cannot be written does not keep the others back."""
        try:
            yield
        except BaseException:
            self._write_all()
            raise
        if errors := self._write_all():
            raise errors[0]

    def _write_all(self) -> list[StoreError]:
        errors = []
        for write in self._rested_at:
            try:
                write()
            except StoreError as error:
                errors.append(error)
        return errors


def follow(
    videos: SettlingVideos, work: Callable[[list[Path]], None], outputs: Outputs, asked: Asked
) -> None:
    """Until it is interrupted."""
    with suppress(KeyboardInterrupt):
        while True:
            if settled := videos.poll():
                try:
                    work(settled)
                except KeyboardInterrupt:
                    asked.tell("Note: stopped with footage still to do. The next run does the rest.")
                    raise
                outputs.outdate()
            outputs.refresh()
            asked.progress("Watching", 0, 0)
            time.sleep(POLL_S)


class Clocks:
    """Keeps the site's facts and the sources' clock times up to date, for reports made during a long run."""

    def __init__(self, writer: Writer, settings: ClockSettings, messages: Messages) -> None:
        self._writer, self._settings, self._progress = writer, settings, messages.asked.progress
        self._due = time.monotonic() + CLOCKS_EVERY_S
        self.notes: list[str] = []
        with writer.transaction():
            messages.add(notes=keep_facts(connection_of(writer), facts_in(settings)))

    def keep(self, paths: Sequence[str] = ()) -> None:
        """`paths` are the stored paths of the inputs, which a start is for."""
        self.notes = keep_clocks(self._writer, self._settings, paths)
        self._due = time.monotonic() + CLOCKS_EVERY_S

    def progress(self, doing: str, done_s: float, total_s: float) -> None:
        """To be called between commits."""
        if time.monotonic() >= self._due:
            self.keep()
        self._progress(doing, done_s, total_s)


@dataclass
class Report:
    """The results stand without it, so a user's own file in its way is only worth a note."""

    write: Callable[[], Path]
    path: Path | None = None
    notes: Sequence[str] = ()

    def rewrite(self) -> None:
        try:
            self.path, self.notes = self.write(), ()
        except StoreError as error:
            self.path, self.notes = None, [f"The report was not written. {error}"]


def folder_notes(store: Reader, given: Iterable[str]) -> Iterator[str]:
    """`given` are the fingerprints of this run's inputs, whose problems are told already."""
    known = set(given)
    if left := [each.path for each in store.unfinished() if each.fingerprint not in known]:
        others = f" and {len(left) - 1} more" * bool(left[1:])
        yield f"{left[0]}{others}: left unfinished by an earlier run, so the totals are short. Give it again."
    if others := ", ".join(sorted(store.made_by() - {__version__, ""})):
        yield f"Some of these results are from fishgauge {others}. --recount does them again with this one."
