"""The section on how weight is spread among the fish of the latest day."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fish_report.page import Chart, Figure, Item, Section, Table
from fish_report.page.charts import Series, histogram
from fish_report.page.plot import number_ticks
from fish_report.pen import words
from fish_report.pen.headline import cv_figure
from fish_report.pen.standing import Standing
from fish_report.pen_mean import Weighing
from fish_report.pen_summary import summarise_part
from fish_report.pen_text import class_name


def distribution_section(standing: Standing) -> Section:
    lead, summary = standing.lead, standing.summary
    figures = [
        Figure("Mean fork length", f"{summary.mean_fork_length_mm or 0:,.0f} mm", f"{summary.n:,} fish")
    ]
    if not lead.weighing:
        return Section("Sizes", [figures])
    mark = ", uncorrected" * bool(standing.correction)
    gutted = words.weight(standing.mean_g(lead).times(standing.settings.gutted_share))
    share = f"at {standing.settings.gutted_share:.0%} of live"
    figures.append(Figure(f"Mean gutted weight{mark}", gutted[0], f"{gutted[1]}, {share}"))
    if standing.growth and summary.cv_percent is not None:  # or else it is in the headline
        figures.append(cv_figure(summary.cv_percent))
    if summary.condition is None:
        figures.append(Figure("Condition", "not known", "the weights come from length alone"))
    else:
        figures.append(Figure(f"Condition{mark}", f"{summary.condition:.2f}", "100 g/cm³, from body depth"))
    kinds: list[Literal["live", "gutted"]] = ["live", "gutted"]
    kinds.sort(key=lambda kind: kind != standing.settings.classes)
    items: list[Item] = [figures, _chart(lead.weighing, mark), *(_classes(standing, kind) for kind in kinds)]
    return Section(f"Sizes on {words.day_name(lead.date)}" if lead.date else "Sizes", items)


def _chart(weighing: Weighing, mark: str) -> Chart:
    grams = 1000 * weighing.fish.mass
    low, high = 0.98 * grams.min(), 1.02 * grams.max()
    (first, _), (second, _), *_ = number_ticks(low, high)
    step = (second - first) / (2 if len(grams) < 200 else 5)
    edges = step * np.arange(low // step, high // step + 2)
    shares = 100 * np.histogram(grams, edges, weights=weighing.weights)[0]
    svg = histogram(edges, [Series("", shares)], x_label=f"live weight (g){mark}", y_label="% of fish")
    return Chart(
        "Distribution", svg, "Sizes that the rig measures less often count for more, as in the mean."
    )


def _classes(standing: Standing, kind: Literal["live", "gutted"]) -> Table:
    factors = [1.0, standing.correction.comparison.factor] if standing.correction else [1.0]
    settings = replace(standing.settings, classes=kind)
    classes = [summarise_part(standing.pen, standing.lead, settings, each).classes for each in factors]
    rows: list[list[Any]] = [
        [
            class_name(same[0]),
            *(share for each in same for share in (each.percent_of_fish, each.percent_of_weight)),
        ]
        for same in zip(*classes, strict=True)
    ]
    filled = [place for place, row in enumerate(rows) if any(row[1:])]
    prefixes = ("", "corrected_")[: len(factors)]
    columns = [f"{kind}_weight", *(f"{each}{of}_percent" for each in prefixes for of in ("fish", "weight"))]
    return Table(f"classes_{kind}", f"Classes of {kind} weight", columns, rows[filled[0] : filled[-1] + 1])
