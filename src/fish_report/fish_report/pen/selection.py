"""The section on which fish the rig saw: weight by depth and by hour, and the refusals."""

import math
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S
from fish_report.page import Chart, Item, Section, Table
from fish_report.page.charts import Series, lines
from fish_report.page.plot import number_ticks, span_of
from fish_report.pen import words
from fish_report.pen.by_day import amount_columns
from fish_report.pen.readings import FEWEST_FISH
from fish_report.pen.standing import Amount, Standing
from fish_report.pen_mean import Weighing, around, pen_mean, reach_of
from fish_report.pen_record import Part, local_times
from fish_runtime.store.pen_rows import Sample

RECENT_DAYS = 14
_HOUR_NS = 3600 * NS_PER_S


def selection_section(standing: Standing) -> Section:
    lead, zone = standing.lead, standing.site.zone
    recent = _recent(standing)
    if not recent.weighing:
        return Section("Depth and hour", [])
    fish = recent.weighed
    if lead.date:
        hours, hour = np.floor(24 * (local_times(fish["utc_ns"], zone) % 1)), "hour"
        basis = f"From the {RECENT_DAYS} days up to {words.day_name(lead.date)}"
        basis += ", each weight brought to that day at the latest growth rate. " if standing.growth else ". "
    else:
        hours, hour, basis = (fish["time_ns"] // _HOUR_NS).astype(float), "hour_into_recording", ""
    by_depth = _groups(recent.weighing, np.round(2 * fish["depth_m"]) / 2)
    by_hour = _groups(recent.weighing, hours)
    items: list[Item] = []
    if by_depth[1:] or by_hour[1:]:
        mark = "Weights are uncorrected. " * bool(standing.correction)
        items.append(f"{basis}{mark}The 95% intervals are from the spread of the fish alone.")
    items += [
        *_chart("By the rig's depth", "depth (m)", by_depth),
        *_chart("By hour", hour.replace("_", " "), by_hour),
    ]
    if lead.date and len(by_hour) == 1:
        items.append(f"Every fish was weighed in the hour from {by_hour[0][0]:02.0f}:00.")
    if len(by_depth) < 2:
        said = (
            f"The rig hung only at {by_depth[0][0]:g} m"
            if by_depth
            else "The rig's depth (--depth-m) was not given"
        )
        items.append(f"{said}. Small salmon swim higher, so one depth may not speak for the whole pen.")
    for name, title, column, rows in (
        ("depth", "depth", "rig_depth_m", by_depth),
        ("hour", "hour", hour, by_hour),
    ):
        if rows[1:]:
            columns = [column, "fish", *amount_columns("mean_mass", "g")]
            items.append(Table(f"by_{name}", f"Weight by {title}", columns, rows, folded=len(rows) > 6))
    return Section("Depth and hour", items)


def refusal_section(standing: Standing) -> Section:
    whole, lead = standing.pen.whole, standing.lead
    watched_s, unusable_s = (each / NS_PER_S for each in standing.pen.store.watched_ns())
    effort = f"The rig watched for {words.duration(watched_s)}." * bool(watched_s)
    effort += f" For {words.duration(unusable_s)} its pictures were unusable." * bool(unusable_s)
    if not whole.refusals:
        return Section("Refusals", [f"No fish was refused. {effort}"])
    parts = [whole, lead] if lead.date and len(standing.pen.days) > 1 else [whole]
    rows = [
        [reason, *(cell for part in parts for cell in _refused(part, reason))] for reason in whole.refusals
    ]
    columns = ["reason", "fish", "of_those_seen_percent", "latest_day_fish", "latest_day_percent"]
    note = f"A fish that is not whole and well fitted gets no size, since a wrong one is worse. {effort}"
    return Section("Refusals", [Table("refusals", "By reason", columns[: len(rows[0])], rows, note)])


def _refused(part: Part, reason: str) -> tuple[int, float]:
    number = part.refusals.get(reason, 0)
    return number, round(100 * number / (len(part.fish) + sum(part.refusals.values())), 1)


def _recent(standing: Standing) -> Part:
    """Growth is taken out, or whatever was sampled last would look heaviest."""
    if not (last := standing.lead.date):
        return standing.lead
    rate, pieces = standing.growth.sgr.value / 100 if standing.growth else 0.0, []
    for age in range(RECENT_DAYS):
        if part := standing.pen.days.get(last - timedelta(age)):
            pieces.append(fish := part.fish.copy())
            fish["mass"] *= math.exp(rate * age)
    fish_rows: NDArray[np.void] = np.concatenate(pieces)
    return Part(fish_rows, {}, standing.pen.models)


def _groups(weighing: Weighing, keys: Array) -> list[list[Any]]:
    """The key, the number of fish, and their mean with its interval."""
    rows = []
    for key in np.unique(keys[np.isfinite(keys)]).tolist():
        sample = Sample(*(column[keys == key] for column in weighing.fish))
        mean = pen_mean(sample, 0, 0)
        interval = (
            around(mean.mass, reach_of(mean.errors.sampling, mean.effective_n - 1)) if mean.errors else None
        )
        rows.append([key, len(sample.mass), *Amount.of(mean.mass, interval).times(1000)])
    return rows


def _chart(title: str, x_label: str, rows: list[list[Any]]) -> Iterator[Chart]:
    if len(full := [row for row in rows if row[1] >= FEWEST_FISH]) > 1:
        keys, _, means, low, high = np.array(full, float).T
        series = [Series("", means, low=low, high=high, style="dots")]
        ticks = (
            [(key, f"{key:g}") for key in keys] if len(keys) < 7 else number_ticks(*span_of(keys), whole=True)
        )
        svg = lines(keys, series, x_label=x_label, y_label="mean live weight (g)", x_ticks=ticks, height=170)
        yield Chart(title, svg, half=True)
