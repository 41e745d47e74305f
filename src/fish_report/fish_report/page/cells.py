"""A table's values as text, for the page and for CSV."""

import math
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

from fish_report.page import Table
from fish_runtime.tables import encoding_for, text_cell

NO_VALUE = "\N{EN DASH}"
_UNITS = {
    **{unit: unit for unit in ("g", "kg", "t", "mm", "cm", "m", "px", "s", "min", "h")},
    **{"percent": "%", "px_s": "px/s", "mm_s": "mm/s", "bl_s": "lengths/s", "c": "°C"},
}
_text_cell = lru_cache(10_000)(text_cell)
_ACRONYMS = ("sd", "cv", "sgr", "tgc", "utc")


def is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool)


def heading(column: str) -> str:
    """`mean_mass_g` reads as Mean mass (g)."""
    unit = max((unit for unit in _UNITS if column.endswith(f"_{unit}")), key=len, default="")
    name = column.removesuffix(f"_{unit}")
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in name.split("_"))
    return text[:1].upper() + text[1:] + (f" ({_UNITS[unit]})" if unit else "")


def shown_column(name: str, values: Sequence[Any]) -> list[str]:
    """Numbers share their decimals: as few as they need, up to about four figures of the largest."""
    numbers = [float(value) for value in values if is_number(value) and math.isfinite(value)]
    largest = max(map(abs, numbers), default=0)
    least = min((abs(each) for each in numbers if each), default=1)
    most = max(0, 3 - math.floor(math.log10(largest or 1)), min(2, -math.floor(math.log10(least))))
    decimals = next((n for n in range(most) if all(round(each, n) == each for each in numbers)), most)
    grouping = "" if name.endswith(("_id", "frame", "year")) else ","
    return [
        NO_VALUE
        if _is_missing(value)
        else f"{round(float(value), decimals) + 0.0:{grouping}.{decimals}f}"
        if is_number(value)
        else _words(value)
        for value in values
    ]


def csv_of(table: Table) -> bytes:
    text = "".join(",".join(map(_csv_cell, row)) + "\n" for row in (table.columns, *table.rows))
    return text.encode(encoding_for([text]), "backslashreplace")


def _csv_cell(value: Any) -> str:
    if type(value) is int:  # the commonest kinds go first, as a season has half a million cells
        return str(value)
    if type(value) is str:
        return _text_cell(value)
    if _is_missing(value):
        return ""
    return f"{value + 0:.10g}" if is_number(value) else text_cell(_words(value))


def _is_missing(value: Any) -> bool:
    return value is None or (is_number(value) and math.isnan(value))


def _words(value: Any) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
