"""The counts again, by species and by length class."""

import numpy as np

from fish_report.ladder.counts import (
    HOURLY_COLUMNS,
    daily_columns,
    daily_rows,
    day_labels,
    hourly_rows,
    totals_table,
)
from fish_report.ladder.season import SEEN_COLUMNS, Group, Season
from fish_report.ladder.spread import FEWEST_DRAWN, spread_chart
from fish_report.ladder.timeline import Timeline
from fish_report.page import Chart, Item, Section, Table
from fish_report.page.charts import COLOURS, Series, bars


def groups_section(season: Season) -> Section | None:
    items: list[Item] = []
    line, notes = season.timeline, []
    for name, title, groups in (
        ("species", "species", season.species),
        ("length", "length class", season.classes),
    ):
        if groups and line and len(line.days) > 2:
            items.append(_chart(season, line, groups, title))
        if groups:
            items.append(totals_table(f"by-{name}", f"By {title}", season, groups))
    if season.species and not season.fish["species"].all():
        notes.append("Some fish have no species, so more of each may have been seen.")
    if season.groups and season.cover and season.share_watched != 1:
        notes.append("Each group is expanded by its own time of day, so groups need not add up to the whole.")
    items += [" ".join(notes)] * bool(notes)
    if np.isfinite(season.lengths_mm).sum() >= FEWEST_DRAWN:
        caption = "From the window's width, so true only of fish at the distance for which that was given."
        items.append(spread_chart("Lengths", season.lengths_mm, season.ways, "length (mm)", caption))
    if season.species and season.classes:
        rows = [
            [one.name, other.name, *season.seen(one.members & other.members)]
            for one in season.species
            for other in season.classes
        ]
        columns = ["species", "length_class", *SEEN_COLUMNS]
        items.append(
            Table("by-species-and-length", "By species and length class", columns, rows, folded=True)
        )
    if season.groups and line:
        for name, columns, rows_of in (
            ("day", daily_columns(season), daily_rows),
            ("hour", list(HOURLY_COLUMNS), hourly_rows),
        ):
            rows = [
                [group.by, group.name, *row]
                for group in season.groups
                for row in rows_of(season, line, group)
            ]
            title = f"Each group by {name}"
            items.append(Table(f"groups-by-{name}", title, ["by", "group", *columns], rows, folded=True))
    return Section("Species and lengths", items) if items else None


def with_groups_apart(table: Table, season: Season) -> list[Table]:
    """Each row starts with a group. Those of all fish are shown, and the rest are folded away."""
    whole = [row[1:] for row in table.rows if row[0] is season.all]
    parts = [[row[0].name, *row[1:]] for row in table.rows if row[0] is not season.all]
    title = f"{table.title}, by species and length"
    apart = Table(f"{table.name}-by-group", title, ["fish", *table.columns], parts, table.note, folded=True)
    return [table._replace(rows=whole), *[apart] * bool(parts)]


def _chart(season: Season, line: Timeline, groups: list[Group], title: str) -> Chart:
    series = [Series(group.name, season.daily(group)[0]) for group in groups]
    if len(series) > len(COLOURS):
        rest = sum(season.daily(group)[0] for group in groups[len(COLOURS) - 1 :])
        series[len(COLOURS) - 1 :] = [Series("the rest", rest)]
    drawn = bars(day_labels(line), series, y_label="fish seen", missing=line.by_day(line.watched_ns) == 0)
    return Chart(f"Upstream by {title}", drawn)
