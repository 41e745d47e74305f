"""What review has changed, what awaits it, and the totals of a sampled review."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fish_core.results import DOUBTFUL
from fish_report.ladder import words
from fish_report.ladder.season import Season
from fish_report.ledger import SIGNS, UNREVIEWED, Ledger
from fish_report.page import Figure, Item, Section, Table
from fish_report.sampled import SampledTotal, sampled_progress
from fish_runtime.store.season_rows import reasons_set_aside


def awaiting(ledger: Ledger) -> int:
    """Doubtful passages that are counted, and that nobody has looked at."""
    rows = ledger.passages
    return int(
        ((rows["state"] == UNREVIEWED) & (rows["direction"] != 0) & (rows["confidence"] < DOUBTFUL)).sum()
    )


def review_section(db: sqlite3.Connection, season: Season, sampled: Sequence[SampledTotal]) -> Section:
    ledger = season.ledger
    rows = ledger.passages
    reviewed = rows[rows["state"] != UNREVIEWED]
    was, now = reviewed["machine"], reviewed["direction"]
    judged = bool(np.isfinite(rows["confidence"]).any()) or not len(season.fish)
    items: list[Item] = [
        [
            Figure(
                "Reviewed",
                f"{np.count_nonzero(now):,}",
                f"of {words.some(len(season.fish), 'counted passage')}",
            ),
            Figure("Changed by review", f"{np.count_nonzero(was != now):,}", "rejected, reversed or added"),
            Figure("Doubtful, awaiting review", f"{awaiting(ledger):,}", f"confidence under {DOUBTFUL}")
            if judged
            else Figure("Doubtful", "not known", "these passages have no confidence"),
        ]
    ]
    if len(reviewed):
        columns = ["direction", "machine", "rejected", "reversed_out", "reversed_in", "added", "after_review"]
        changes = [
            [
                way,
                int((rows["machine"] == sign).sum()),
                *(
                    int(((was == a) & (now == b)).sum())
                    for a, b in ((sign, 0), (sign, -sign), (-sign, sign), (0, sign))
                ),
                int(season.ways[way].sum()),
            ]
            for way, sign in SIGNS.items()
        ]
        note = "Added fish were missed, or had been set aside. The rest of this report is after review."
        items.append(Table("review", "What review changed", columns, changes, note))
    if edits := Counter(each.who for each in ledger.edits):
        items.append(Table("reviewers", "Reviewers", ["who", "edits"], edits.most_common(), folded=True))
    items += _sampled(sampled, sampled_progress(db, ledger))
    if reasons := reasons_set_aside(db):
        note = "The machine took these for something other than fish."
        items.append(Table("set-aside", "Tracks set aside", ["reason", "tracks"], reasons, note))
    return Section("Review", items)


def _sampled(totals: Sequence[SampledTotal], progress: str) -> Iterator[Item]:
    if totals:
        columns = ["direction", "machine", "corrected", "low", "high", "stretches", "footage_counted_percent"]
        rows = [
            [
                each.direction,
                each.machine,
                *map(words.whole, (each.estimate, each.low, each.high)),
                each.stretches,
                round(100 * each.share_of_footage, 2),
            ]
            for each in totals
        ]
        note = (
            "A person counted stretches drawn at random, which corrects the machine's misses and extras. "
            "Low and high are the ends of the 95% interval. Nothing is added for time not watched. "
            f"{totals[0].caution}"
        )
        yield Table("sampled-review", "Sampled review", columns, rows, note.strip())
    if progress:
        yield progress
