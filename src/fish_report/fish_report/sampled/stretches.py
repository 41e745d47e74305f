"""Cuts the usable footage into stretches, and counts passages in them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S
from fish_report.ledger import SIGNS, Ledger
from fish_runtime.store.draw_store import SPAN, Drawing
from fish_runtime.store.reader import Reader

STRETCH_NS = 60 * NS_PER_S
SHORTEST_NS = NS_PER_S  # a recount can move the edges of the usable time by less than this


def undrawn_footage(db: sqlite3.Connection, ledger: Ledger, earlier: Sequence[Drawing]) -> NDArray[np.void]:
    """`SPAN` records, in order of time where that is known. A node keeps no footage between its clips."""
    drawn = defaultdict(list)
    for drawing in earlier:
        for source_id, start_ns, end_ns, *_ in drawing.footage.tolist():
            drawn[source_id].append((start_ns, end_ns))
    recordings = [source for source in ledger.sources.values() if not source.is_live]
    spans = [
        (source.id, *span, 0, 0)
        for source in sorted(recordings, key=lambda source: source.anchor_ns or 0)
        for start_ns, end_ns in _usable(db, source.id)
        for span in _less(start_ns, end_ns, sorted(drawn[source.id]))
        if span[1] - span[0] >= SHORTEST_NS
    ]
    return _with_counts(np.array(spans, SPAN), ledger)


def stretches_of(footage: NDArray[np.void], ledger: Ledger) -> NDArray[np.void]:
    """Each span in equal parts of about a minute."""
    lengths_ns = footage["end_ns"] - footage["start_ns"]
    parts = np.maximum((lengths_ns + STRETCH_NS // 2) // STRETCH_NS, 1)
    stretches, step_ns = np.repeat(footage, parts), np.repeat(-(-lengths_ns // parts), parts)
    stretches["start_ns"] += step_ns * (np.arange(len(stretches)) - np.repeat(parts.cumsum() - parts, parts))
    stretches["end_ns"] = np.minimum(stretches["start_ns"] + step_ns, stretches["end_ns"])
    return _with_counts(stretches, ledger)


def seconds_in(spans: NDArray[np.void]) -> Array:
    return np.asarray((spans["end_ns"] - spans["start_ns"]) / NS_PER_S)


def tally(
    spans: NDArray[np.void], passages: NDArray[np.void], chosen: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """How many of the chosen passages each span holds. The recordings are laid end to end to find that."""
    sources, times_ns = passages["source_id"][chosen], passages["time_ns"][chosen]
    ends_ns = np.zeros(max(sources.max(initial=0), spans["source_id"].max(initial=0)) + 1, np.int64)
    np.maximum.at(ends_ns, spans["source_id"], spans["end_ns"])
    zeros_ns = ends_ns.cumsum() - ends_ns
    laid = np.sort((zeros_ns[sources] + times_ns)[times_ns < ends_ns[sources]])
    first, last = (
        laid.searchsorted(zeros_ns[spans["source_id"]] + spans[at]) for at in ("start_ns", "end_ns")
    )
    return np.asarray(last - first)


def _with_counts(spans: NDArray[np.void], ledger: Ledger) -> NDArray[np.void]:
    for direction, sign in SIGNS.items():
        spans[direction] = tally(spans, ledger.passages, ledger.passages["direction"] == sign)
    return spans


def _usable(db: sqlite3.Connection, source_id: int) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start_ns, end_ns, usable in Reader(db).effort(source_id):
        if usable:
            joined.append((joined.pop()[0] if joined and joined[-1][1] == start_ns else start_ns, end_ns))
    return joined


def _less(start_ns: int, end_ns: int, holes: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Some of the pieces may be empty."""
    for first_ns, last_ns in holes:
        yield start_ns, min(first_ns, end_ns)
        start_ns = max(start_ns, last_ns)
    yield start_ns, end_ns
