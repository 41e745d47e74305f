"""The files that `count` was given and has no results for, as it was stopped or could not read them.

A recording enters results.db only with its first results. Without this list the others would leave no
trace, and the time of a triggered clip would read as watched, with no fish.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fish_core.errors import SourceError
from fish_core.wording import and_more
from fish_runtime.intake import Intake, Recording, stored_path
from fish_runtime.outputs import replacing
from fish_runtime.store.reader import Reader
from fish_runtime.store.schema import explained

FILE_NAME = ".uncounted"

Files = dict[str, str | None]  # by stored path, each one's fingerprint if it could be read


def keep_uncounted(
    store: Reader, folder: Path, looked_at: Iterable[Recording | SourceError], intake: Intake
) -> None:
    """Before the work, which may be killed. What was noted of these files before gives way."""
    given = {each.stored_path: each for each in looked_at if isinstance(each, Recording)}
    files = {
        path: each for path, each in _read(folder).items() if path not in given and not _is_deleted(path)
    }
    files |= {each.stored_path: each.fingerprint for each in intake.recordings if not each.stored}
    for path in (path for line in intake.problems for path in _paths_named(line)):
        # One that was counted before it became unreadable, or was cut short, keeps its fish.
        if (refused := given.get(path)) and not refused.is_cut_short:
            files[path] = refused.fingerprint
        elif not store.source_at(path):
            files[path] = None
    _write(folder, _without_results(store, files))


def strike_counted(store: Reader, folder: Path) -> None:
    _write(folder, _without_results(store, _read(folder)))


def forget_uncounted(folder: Path) -> None:
    _write(folder, {})


def uncounted_caution(store: Reader, folder: Path, problems: Iterable[str] = ()) -> Iterator[str]:
    """A line, if there are any but those that `problems` tell of already."""
    told = {path for line in problems for path in _paths_named(line)}
    if paths := sorted(_without_results(store, _read(folder)).keys() - told):
        yield (
            f"{and_more(paths[0], len(paths))}: given, but not counted, so the totals are short. Run the "
            "count again. If the footage is lost or not wanted, give `fishgauge site DIR --forget uncounted`."
        )


def _without_results(store: Reader, files: Files) -> Files:
    return {path: each for path, each in files.items() if not (each and store.source_with(each))}


def _paths_named(problem: str) -> Iterator[str]:
    """A problem starts with its path, which may itself hold a colon. A mistyped one names no footage."""
    parts = problem.split(": ")
    for end in range(1, len(parts)):
        if os.path.exists(path := ": ".join(parts[:end])):  # noqa: PTH110  (Path raises on a long name)
            yield stored_path(Path(path))


def _is_deleted(path: str) -> bool:
    """One whose whole folder is gone may be on a disk that is not plugged in."""
    with suppress(OSError):
        return Path(path).parent.is_dir() and not Path(path).exists()
    return False


def _read(folder: Path) -> Files:
    with explained(folder / FILE_NAME), suppress(FileNotFoundError, ValueError):
        return dict(json.loads((folder / FILE_NAME).read_bytes()))
    return {}


def _write(folder: Path, files: Files) -> None:
    if not files:
        with explained(folder / FILE_NAME):
            (folder / FILE_NAME).unlink(missing_ok=True)
    elif files != _read(folder):
        with replacing(folder / FILE_NAME) as draft:
            draft.write_text(json.dumps(files, indent=0), "ascii")
