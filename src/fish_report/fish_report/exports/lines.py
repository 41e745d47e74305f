"""Lines of text, made a column at a time. Python takes several times as long over a season's boxes."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array

Texts = NDArray[np.bytes_]  # one for each line

_GROUP = 4  # digits that are looked up at once


def joined(*columns: Texts | bytes) -> bytes:
    """Row after row. Plain bytes are the same in each row. No text may hold a zero byte."""
    arrays = {str(place): np.asarray(column) for place, column in enumerate(columns)}
    rows = next(len(each) for each in arrays.values() if each.ndim)
    table = np.empty(rows, [(name, each.dtype) for name, each in arrays.items()])
    for name, each in arrays.items():
        table[name] = each
    return table.tobytes().translate(None, b"\0")  # NumPy pads the shorter texts with these


def texts(values: Iterable[str]) -> Texts:
    return np.array([each.encode() for each in values], np.bytes_)


def whole(values: NDArray[np.int64], digits: int = 1) -> list[Texts]:
    """The columns of `f"{value:0{digits}}"`. No value may be negative."""
    high = values // 10**_GROUP
    if digits <= _GROUP and not high.any():
        return [_numerals(digits)[values]]
    low = values - high * 10**_GROUP
    ends = np.where(high > 0, _numerals(_GROUP)[low], _numerals(min(digits, _GROUP))[low])
    return [*whole(high, max(digits - _GROUP, 0)), ends]


def decimal(values: Array, digits: int, between: bytes = b",") -> list[Texts | bytes]:
    """The columns of `f"{value:.{digits}f}"`, for each of a row's values. No value may be negative."""
    rounded = np.rint(scaled := values * 10**digits)
    if (is_tie := np.abs(scaled - rounded) == 0.5).any():  # which may be of the scaling's own making
        rounded[is_tie] = [round(round(each, digits) * 10**digits) for each in values[is_tie].tolist()]
    units, fractions = np.divmod(rounded.astype(np.int64).T, 10**digits)
    numbers = zip(*whole(units), _numerals(digits)[fractions], strict=True)
    return [column for *before, after in numbers for column in (between, *before, b".", after)][1:]


@cache
def _numerals(digits: int) -> Texts:
    """With at least so many digits; so with none, 0 is empty."""
    return texts(str(number or "").zfill(digits) for number in range(10**_GROUP))
