"""The counts beside those that people made by hand."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fish_core.moments import from_ns
from fish_report.effort import covered_ns
from fish_report.ladder import words
from fish_report.ladder.season import Season
from fish_report.ledger import SIGNS
from fish_report.page import Chart, Item, Section, Table
from fish_report.page.charts import BLUE, GREY, ORANGE, Series, lines

LEAST_WATCHED = 0.95  # of a hand count's time, for the two to be of the same fish


class Pair(NamedTuple):
    start: str
    end: str
    species: str
    direction: str
    watched_percent: float
    by_hand: int
    machine: int | None
    after_review: int | None
    left_out_because: str | None


def agreement_section(season: Season) -> Section | None:
    if not (pairs := list(_pairs(season))):
        return None
    compared = defaultdict[tuple[str, str], list[Pair]](list)
    for pair in pairs:
        if not pair.left_out_because:
            compared[pair.species, pair.direction].append(pair)
    items: list[Item] = []
    if left_out := len({pair[:3] for pair in pairs if pair.left_out_because}):
        given = len({pair[:3] for pair in pairs})
        items.append(f"{left_out:,} of the {given:,} hand counts cannot be compared. Their table says why.")
    if compared:
        columns = ["species", "direction", "periods", "by_hand", "machine", "after_review"]
        columns += ["share_of_hand_count_percent", "absolute_error_percent"]
        note = (
            "The last two are after review. The absolute error adds up each period's difference whatever its "
            "sign, so misses and extras do not cancel. No count in this report is corrected by these."
        )
        rows = [[*key, *_summary(each)] for key, each in compared.items()]
        items += [_chart(pairs), Table("agreement", "Agreement", columns, rows, note)]
    items.append(Table("hand-counts", "Each hand count", Pair._fields, pairs, folded=bool(compared)))
    return Section("Hand counts", items)


def _pairs(season: Season) -> Iterator[Pair]:
    site, rows = season.site, season.ledger.passages
    if not site.hand_counts:
        return
    order = np.argsort(rows["utc_ns"])
    times, names = rows["utc_ns"][order], [name.casefold() for name in season.ledger.species]
    for start_ns, end_ns, *by_hand, species in site.hand_counts:
        within = rows[order[slice(*np.searchsorted(times, [start_ns, end_ns]))]]
        watched = float(covered_ns(season.watch.usable, [start_ns, end_ns])[0] / (end_ns - start_ns))
        why = None if watched >= LEAST_WATCHED else "not all watched" if watched else "not watched"
        if species:
            if not within["species"][within["direction"] != 0].all():
                why = why or "some fish have no species"
            elif str(species).casefold() not in names:
                why = why or "no passage has that name"
            within = within[np.array(names)[within["species"]] == str(species).casefold()]
        when = [
            words.stamp(from_ns(each, site.zone), site.zone_stated, "seconds") for each in (start_ns, end_ns)
        ]
        for (way, sign), hand in zip(SIGNS.items(), by_hand, strict=True):
            if hand is not None:
                machine, reviewed = (
                    int((within[n] == sign).sum()) if watched else None for n in ("machine", "direction")
                )
                yield Pair(
                    when[0],
                    when[1],
                    species or "all",
                    way,
                    round(100 * watched, 1),
                    hand,
                    machine,
                    reviewed,
                    why,
                )


def _summary(pairs: list[Pair]) -> list[Any]:
    hand, machine, reviewed = np.array([(each.by_hand, each.machine, each.after_review) for each in pairs]).T
    shares = [
        round(100 * float(part / hand.sum()), 1) if hand.any() else None
        for part in (reviewed.sum(), np.abs(reviewed - hand).sum())
    ]
    return [len(pairs), int(hand.sum()), int(machine.sum()), int(reviewed.sum()), *shares]


def _chart(pairs: list[Pair]) -> Chart:
    series, most = [], 1
    for way, colour in zip(SIGNS, (BLUE, ORANGE), strict=True):
        counts = {
            (p.by_hand, p.after_review or 0) for p in pairs if p.direction == way and not p.left_out_because
        }
        if counts:
            hand, ours = np.array(sorted(counts)).T
            series.append(Series(way, ours, colour, style="dots", x=hand))
            most = max(most, hand.max(), ours.max())
    series.insert(0, Series("equal", [0, most], GREY, style="dashed"))
    return Chart(
        "Each period", lines([0, most], series, x_label="by hand", y_label="after review", from_zero=True)
    )
