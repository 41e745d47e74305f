"""Finds the files that make up one calibration: beside a given file, or in a folder."""

import re
from pathlib import Path

from fish_calibration.formats.document import Document, load
from fish_calibration.formats.known import format_of
from fish_calibration.rig_file import is_rig_file
from fish_camera.files import reading
from fish_core.errors import CalibrationError

_SUFFIXES = (".yaml", ".yml", ".xml", ".json", ".npz", ".mat", ".conf", ".txt")
_MOST_IN_A_FOLDER = 100
_ROLE = re.compile(
    r"left|right|top|bottom|(?:in|ex)trinsics?|(?:cameramatrix|distcoeffs?)[lr12]?"
    r"|(?<![a-z0-9])(?:[lrt]|[mkd][12])(?![a-z0-9])"
)


def _family(path: Path) -> str:
    """A file's name without the words that say which part it holds."""
    return _ROLE.sub("*", path.stem.lower()) + path.suffix.lower()


def _files_in(folder: Path) -> list[Path]:
    with reading(folder):
        return sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))


def companions(document: Document) -> list[Document]:
    """Files of its format whose names differ from its own only by their part: left.yaml and right.yaml."""
    own = document.path
    named = [
        path for path in _files_in(own.parent) if _family(path) == _family(own) and not path.samefile(own)
    ]
    return [other for other in map(load, named) if format_of(other) == format_of(document)]


def only_calibration_in(folder: Path) -> Path:
    """One of its files."""
    paths = [path for path in _files_in(folder) if path.suffix.lower() in _SUFFIXES]
    if len(paths) > _MOST_IN_A_FOLDER:
        raise CalibrationError(f"{folder}: has too many files to search. Give the calibration's file.")
    found = {}
    for path in paths:
        if is_rig_file(path):
            found[path.name] = path
        elif format_of(load(path)):
            found.setdefault(_family(path), path)
    if not found:
        raise CalibrationError(
            f"{folder}: holds no calibration that can be read. Give the calibration's file."
        )
    if len(found) > 1:
        names = ", ".join(path.name for path in found.values())
        raise CalibrationError(f"{folder}: holds several calibrations ({names}). Give the file of one.")
    [path] = found.values()
    return path
