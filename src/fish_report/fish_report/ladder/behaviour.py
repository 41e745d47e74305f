"""How the fish swam: their speeds, how long they stayed in view, which turned back, and where they went."""

import sqlite3
from collections.abc import Iterator

import numpy as np

from fish_core.arrays import Array
from fish_report.ladder.groups import with_groups_apart
from fish_report.ladder.season import Season
from fish_report.ladder.spread import FEWEST_DRAWN, SPREAD_COLUMNS, some_of, spread, spread_chart
from fish_report.ladder.trajectories import trajectory_map
from fish_report.ladder.turn_backs import seconds_of, turn_of, turn_tables
from fish_report.ladder.window_view import view_of
from fish_report.page import Item, Section, Table
from fish_runtime.store.season_rows import Paths

MOST_READ = 5000  # paths of each kind; a season's are sampled


def behaviour_section(db: sqlite3.Connection, season: Season) -> Section | None:
    paths, fish = Paths(db), season.fish
    passed = {
        at: points
        for at in some_of(len(fish), MOST_READ)
        if (points := paths.points((int(fish["source_id"][at]), int(fish["track_id"][at])))) is not None
    }
    keys = paths.without_verdict()
    stayed = {
        keys[at]: points
        for at in some_of(len(keys), MOST_READ)
        if (points := paths.points(keys[at])) is not None
    }
    if not passed and not stayed:
        return None
    view = view_of(season, [*passed.values(), *stayed.values()])
    turns = {key: turn_of(view.upstream(points)) for key, points in stayed.items()}
    drawn = [(int(fish["direction"][at]), points) for at, points in passed.items()]
    turned = [(0, points) for key, points in stayed.items() if turns[key]]
    dwell_s = np.full(len(fish), np.nan)
    dwell_s[list(passed)] = [seconds_of(points) for points in passed.values()]
    items: list[Item] = [
        *_measures(season, dwell_s),
        *trajectory_map(view, drawn, turned, len(fish), len(keys) / max(1, len(stayed))),
        *turn_tables(season, view, stayed, turns, len(keys)),
    ]
    return Section("Swimming", items)


def _measures(season: Season, dwell_s: Array) -> Iterator[Item]:
    fish = season.fish
    speeds = fish["speed_px_s"] / np.where(fish["length_px"] > 0, fish["length_px"], np.nan)
    speeds_m_s = fish["speed_px_s"] * fish["metres_per_px"]
    measures = {"speed (lengths/s)": speeds, "speed (m/s)": speeds_m_s, "time in view (s)": dwell_s}
    sampled = f"Time in view is of {MOST_READ:,} passages drawn at random." * (len(fish) > MOST_READ)
    if np.isfinite(speeds).sum() >= FEWEST_DRAWN:
        caption = "Over the ground: the water's own speed is not taken off."
        yield spread_chart("Speed", speeds, season.ways, "body lengths a second", caption)
    if np.isfinite(dwell_s).sum() >= FEWEST_DRAWN:
        yield spread_chart("Dwell time", dwell_s, season.ways, "seconds in view", sampled)
    rows = [
        [group, name, way, *found]
        for group in [season.all, *season.groups]
        for name, values in measures.items()
        for way, members in season.ways.items()
        if (found := spread(values[group.members & members]))
    ]
    if rows:
        columns = ["measure", "direction", *SPREAD_COLUMNS]
        yield from with_groups_apart(
            Table("swimming", "Speeds and dwell times", columns, rows, sampled), season
        )
