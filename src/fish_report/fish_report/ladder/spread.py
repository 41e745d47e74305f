"""How a measure is spread over the fish, in each direction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_report.page import Chart
from fish_report.page.charts import BLUE, ORANGE, Series, histogram
from fish_report.page.plot import number_ticks

FEWEST_DRAWN = 8  # fewer fish show no shape
SPREAD_COLUMNS = ("n", "10%", "median", "90%", "most")


def spread(values: Array) -> list[float]:
    """Empty if no value is known."""
    known = values[np.isfinite(values)]
    if not len(known):
        return []
    return [len(known), *(round(float(each), 2) for each in np.percentile(known, [10, 50, 90, 100]))]


def spread_chart(
    title: str, values: Array, ways: Mapping[Any, NDArray[np.bool_]], label: str, caption: str = ""
) -> Chart:
    """One fish that stayed an hour must not flatten the rest, so the last bar holds all beyond it."""
    known = np.isfinite(values)
    top = float(np.percentile(values[known], 99, method="higher")) * 1.05 or 1
    step = number_ticks(0, top)[1][0] / 5
    edges = np.arange(np.ceil(top / step) + 1) * step
    series = [
        Series(
            name, np.histogram(values[known & way].clip(0, top), len(edges) - 1, (0, edges[-1]))[0], colour
        )
        for (name, way), colour in zip(ways.items(), (BLUE, ORANGE), strict=True)
    ]
    beyond = " The last bar holds all beyond it." * bool(values[known].max() > edges[-1])
    return Chart(title, histogram(edges, series, x_label=label), (caption + beyond).strip(), half=True)


def some_of(size: int, most: int) -> list[int]:
    """Places, at random, but the same each time."""
    return (
        list(range(size))
        if size <= most
        else sorted(np.random.default_rng(0).choice(size, most, False).tolist())
    )
