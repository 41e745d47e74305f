"""Tells from their paths which recordings come from one camera."""

import re
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

_YEAR = r"(?:19|20)\d\d"
_DATE = rf"(?:{_YEAR}[-_. ]?\d\d[-_. ]?\d\d|\d\d[-_.]\d\d[-_.]{_YEAR})"
_TIME = r"\d\d(?P<mark>[-_.:h ]?)\d\d(?:(?:(?P=mark)|m)\d\d)?"
_STAMP = re.compile(rf"(?<!\d)(?:{_DATE}(?:[-_ t]{{0,3}}{_TIME})?|\d\d[-.:]\d\d[-.:]\d\d|1\d{{9}})(?!\d)")
_DATED_FOLDERS = re.compile(rf"(?<!\d)(?:{_DATE}|{_YEAR})(?:[-_./ t]?\d\d){{0,5}}(?!\d)")
_NUMBER = re.compile(
    r"(?:(?P<camera>(?<![a-z])(?:cam|camera|ch|channel))|(?P<part>part|seg|clip))?[-_ ]?(\d+)"
)


class Naming(NamedTuple):
    camera: str  # the path, less what changes from one of a camera's files to the next
    unstamped: str  # the path, less only the date and time in its name
    is_stamped: bool


def naming(stored_path: str) -> Naming:
    """Short numbers are taken to name a camera, unless a name has nothing else to count by."""
    path = PurePath(stored_path.casefold())
    stem, stamps = _STAMP.subn("#", path.stem)

    def blanked(number: re.Match[str]) -> str:
        is_long, is_last = len(number[3]) >= 3, not stamps and not re.search(r"\d", stem[number.end() :])
        counts = (is_long and is_last) if number["camera"] else (is_long or is_last or number["part"])
        return number[0].removesuffix(number[3]) + "#" if counts else number[0]

    camera = f"{_undated(path.parent)}/{_NUMBER.sub(blanked, stem)}{path.suffix}"
    return Naming(camera, f"{path.parent}/{stem}", bool(stamps))


@lru_cache(64)
def _undated(folder: PurePath) -> str:
    return _DATED_FOLDERS.sub("#", folder.as_posix())
