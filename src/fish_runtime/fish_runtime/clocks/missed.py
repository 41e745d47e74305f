"""The clock times of footage that was recorded, and has no results."""

import sqlite3
from collections.abc import Sequence

from fish_core.frames import NS_PER_S
from fish_runtime.clocks.intervals import Intervals, union
from fish_runtime.clocks.placing import place
from fish_runtime.store.site_clocks import Evidence, read_corrections, read_evidence, unread_ends
from fish_runtime.store.site_store import read_facts

SHORTEST_NS = 2 * NS_PER_S  # taken for a length that is not known; it outlasts the rounding in a name


def missed_times(db: sqlite3.Connection, uncounted: Sequence[Evidence]) -> Intervals:
    """Of the files that are not in the store, and of the rest of those that were not read to their end."""
    spans = [
        (anchor_ns + read_ns, anchor_ns + (length_ns or read_ns + SHORTEST_NS))
        for anchor_ns, read_ns, length_ns in unread_ends(db)
        if not length_ns or length_ns - read_ns > NS_PER_S
    ]
    if uncounted:
        files = [each._replace(last_ns=max(each.last_ns, SHORTEST_NS)) for each in uncounted]
        # A clock is believed in the light of the others.
        paths = {each.path for each in files}
        stored = [each for each in read_evidence(db).values() if each.path not in paths]
        readings = place([*files, *stored], read_facts(db), read_corrections(db))[: len(files)]
        spans += [(r.utc_ns, r.utc_ns + r.length_ns) for r in readings if r and not r.is_refused]
    return union(spans)
