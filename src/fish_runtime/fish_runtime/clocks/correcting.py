"""A user's corrections to the clocks of stored sources."""

import re
import sqlite3
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from fish_core.errors import SettingsError
from fish_core.frames import NS_PER_S
from fish_runtime.clocks.keeping import check_start
from fish_runtime.clocks.placing import place
from fish_runtime.clocks.plausible import DAY_NS, HOUR_NS, MINUTE_NS
from fish_runtime.clocks.stored import NO_CLOCK, StoredClocks
from fish_runtime.store.site_clocks import (
    Correction,
    Evidence,
    read_corrections,
    read_evidence,
    set_corrections,
)
from fish_runtime.store.site_store import read_facts

MAX_SHIFT_DAYS = 36_500

_UNITS_NS = {"d": DAY_NS, "h": HOUR_NS, "min": MINUTE_NS, "m": MINUTE_NS, "s": NS_PER_S}
_PART = rf"(\d{{1,12}}(?:\.\d+)?)({'|'.join(_UNITS_NS)})"


def shift_ns_from(text: str) -> int:
    plain = text.lower().replace(" ", "").replace("\N{MINUS SIGN}", "-")
    plain = re.sub(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)$", r"\1h\2m\3s", plain)
    if not re.fullmatch(rf"[+-]?(?:0|(?:{_PART})+)", plain):
        raise SettingsError(f"shift must be a time to add, as +1h, -90s, 2d3h or -0:02:30, not {text!r}.")
    shift_ns = sum(round(float(number) * _UNITS_NS[unit]) for number, unit in re.findall(_PART, plain))
    if shift_ns > MAX_SHIFT_DAYS * DAY_NS:
        raise SettingsError(f"shift must be at most {MAX_SHIFT_DAYS} days, not {text}.")
    return -shift_ns if plain.startswith("-") else shift_ns


def set_start(
    db: sqlite3.Connection,
    source_ids: Sequence[int],
    start: str,
    rest: Literal["end-to-end", "keep-spacing"] | None,
) -> None:
    """`source_ids` are in order of their names."""
    facts, sources = read_facts(db), _movable(db, source_ids)
    check_start(start, facts)
    if rest == "keep-spacing":
        readings = place(sources, facts, {})
        begins = [
            each.utc_ns + source.first_ns for source, each in zip(sources, readings, strict=True) if each
        ]
        if None in readings:
            raise SettingsError(
                f"{sources[readings.index(None)].path}: has no time of its own, so there is no spacing to "
                "keep. Leave it out with --source, or give --rest end-to-end."
            )
        offsets = [begin_ns - min(begins) for begin_ns in begins]
    elif rest or len(sources) == 1:
        offsets = [0, *accumulate(each.last_ns - each.first_ns * each.is_live for each in sources[:-1])]
    else:
        raise SettingsError(
            f"--start is the time of one recording, and there are {len(sources)}. Name one with --source; "
            "or, for the first of them, add --rest end-to-end or --rest keep-spacing."
        )
    set_corrections(db, {each.path: Correction(start, ns) for each, ns in zip(sources, offsets, strict=True)})


def set_shift(db: sqlite3.Connection, source_ids: Sequence[int], shift_ns: int) -> None:
    """From each one's own clock, so that giving it twice moves nothing twice."""
    sources, earlier = _movable(db, source_ids), read_corrections(db)
    for each in sources:
        if earlier.get(each.path, Correction()).start:
            raise SettingsError(f"{each.path}: was given a start. Give the right --start, not a --shift.")
    set_corrections(db, {each.path: Correction(offset_ns=shift_ns) for each in sources})


def _movable(db: sqlite3.Connection, source_ids: Sequence[int]) -> list[Evidence]:
    """A correction moves all of a source, which would spoil a live one whose clock came right."""
    evidence, clocks = read_evidence(db), StoredClocks(db)
    for source_id in source_ids:
        each = evidence[source_id]
        if each.is_live and (clocks.utc_ns(source_id, [each.first_ns, each.last_ns]) == NO_CLOCK).sum() == 1:
            raise SettingsError(
                f"{each.path}: its clock was wrong for only part of its time, and a correction would move "
                "all of it. Leave it out; that part is in the totals, and on no day."
            )
    return [evidence[source_id] for source_id in source_ids]
