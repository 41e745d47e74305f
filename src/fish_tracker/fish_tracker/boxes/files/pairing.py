"""Finds each recording's file of detections by its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path

from fish_core.errors import SettingsError
from fish_core.sources import Source
from fish_tracker.boxes.files.rows import NONE_FOUND
from fish_tracker.boxes.files.source import BoxedSource
from fish_tracker.settings import CountSettings

_ENDING = re.compile(r"([._](?P<kind>gt|det|mot|viame|tracks|detections))?\.(csv|txt)$")
_SEQUENCE_FILES = (("det", "det.txt"), ("gt", "gt.txt"))
_SEQUENCE_PICTURES = "img1"
_SECOND_CHOICES = ("gt", "detections")  # MOT has det beside gt, and VIAME tracks beside detections

Name = tuple[str, ...]  # a name, then those of the folders around it


def paired(sources: Sequence[Source], given: Path, settings: CountSettings) -> list[Source]:
    if given.is_dir():
        named = _named_files(given)
        files = [_file_for(source.path, named, given) for source in sources]
    elif not given.exists():
        raise SettingsError(f"{given}: there is no such file or folder of detections. Check the path.")
    elif len(sources) > 1:
        raise SettingsError(
            f"{given}: is one recording's detections, and there are {len(sources)} recordings. "
            "Give a folder with a file named after each."
        )
    else:
        files = [given] * len(sources)
    uses = Counter(files)
    shared = "{} is named after another recording too. Put the files in folders named as the recordings' are."
    return [
        BoxedSource(
            source, shared.format(file) if isinstance(file, Path) and uses[file] > 1 else file, settings
        )
        for source, file in zip(sources, files, strict=True)
    ]


def _outward(path: Path) -> Name:
    return tuple(part.casefold() for part in reversed(path.absolute().parts))


def _named_files(folder: Path) -> dict[str, list[tuple[Name, bool, Path]]]:
    """Under each name that a file may be for: its folders, whether it is a first choice, and the file."""
    named = defaultdict(list)
    for path in sorted(folder.resolve().rglob("*")):
        name, *folders = _outward(path)
        if (folders[0], name) in _SEQUENCE_FILES:
            named[folders[1]].append((tuple(folders[2:]), folders[0] not in _SECOND_CHOICES, path))
        elif ending := _ENDING.search(name):
            for stem in {name[: ending.start()], name[:-4]}:
                named[stem].append((tuple(folders), ending["kind"] not in _SECOND_CHOICES, path))
    return named


def _file_for(recording: Path, named: dict[str, list[tuple[Name, bool, Path]]], folder: Path) -> Path | str:
    """Of several, the one whose folders are most like the recording's."""
    is_folder = recording.is_dir()
    name, *folders = _outward(recording.resolve() if is_folder else recording)
    if name == _SEQUENCE_PICTURES:
        name, *folders = folders
    ranks = {
        path: (len(commonprefix([theirs, tuple(folders)])), is_first)  # noqa: RUF071
        for key in {name, name if is_folder else Path(name).stem}
        for theirs, is_first, path in named.get(key, ())
    }
    best = sorted(path for path, rank in ranks.items() if rank == max(ranks.values()))
    if len(best) > 1:
        return f"both {best[0]} and {best[1]} are named after it. Keep one."
    wanted = name if is_folder else recording.stem
    remedy = f"Add {wanted}.csv, with only the line `{NONE_FOUND}` if nothing was found."
    return best[0] if best else f"has no detections in {folder}. {remedy}"
