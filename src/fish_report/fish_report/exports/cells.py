"""The XML of a worksheet's cells. Spreadsheet libraries take ten times as long over a season's fish."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np

LONGEST_TEXT = 32_767
_DAY_ZERO, _DAY = datetime(1899, 12, 30), timedelta(days=1)
# What XML cannot hold, and text that Excel would take for its way of writing such a character.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_PLAIN, _BOLD, _MOMENT, _DATE, _QUOTED = range(5)  # places in cellXfs
STYLES = (
    '<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd h:mm:ss"/>'
    '<numFmt numFmtId="165" formatCode="yyyy-mm-dd"/></numFmts>'
    '<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="5">'
    + "".join(
        f'<xf fillId="0" borderId="0" xfId="0" {own}/>'
        for own in (
            'numFmtId="0" fontId="0"',
            'numFmtId="0" fontId="1" applyFont="1"',
            'numFmtId="164" fontId="0" applyNumberFormat="1"',
            'numFmtId="165" fontId="0" applyNumberFormat="1"',
            'numFmtId="0" fontId="0" quotePrefix="1"',
        )
    )
    + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
)


def column_letters(index: int) -> str:
    """A for 0, AA for 26."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def header_xml(letters: Sequence[str], names: Sequence[str]) -> str:
    cells = (f'<c r="{at}1"{_text(name, _BOLD)}' for at, name in zip(letters, names, strict=True) if name)
    return f'<row r="1">{"".join(cells)}</row>'


def row_xml(letters: Sequence[str], number: int, values: Sequence[Any]) -> str:
    row = str(number)
    cells = [
        f'<c r="{at}{row}"{rest}'
        for at, value in zip(letters, values, strict=True)
        if value is not None and (rest := _BY_TYPE.get(type(value), _other)(value))
    ]
    return f'<row r="{row}">{"".join(cells)}</row>'


# Each of these gives a cell from after its place to its end, or nothing for an empty one.


def _number(value: float) -> str:
    return f"><v>{value}</v></c>" if math.isfinite(value) else ""


@lru_cache(4096)
def _text(text: str, style: int = _PLAIN) -> str:
    """Text even if it looks like a formula or an error, and it stays so when the cell is edited."""
    style = _QUOTED if text.startswith(("=", "+", "-", "@")) else style
    safe = escape(_TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text[:LONGEST_TEXT]), quote=False)
    space = ' xml:space="preserve"' * (text != text.strip())
    return text and f' s="{style}" t="inlineStr"><is><t{space}>{safe}</t></is></c>'


def _moment(value: datetime) -> str:
    """Excel has no time zones."""
    return f' s="{_MOMENT}"><v>{(value.replace(tzinfo=None) - _DAY_ZERO) / _DAY}</v></c>'


def _other(value: Any) -> str:
    plain = value.item() if isinstance(value, np.generic) else value
    kind = next((each for each in _BY_TYPE if isinstance(plain, each)), None)
    return _BY_TYPE[kind](plain) if kind else _text(str(plain))


_BY_TYPE: dict[type, Callable[[Any], str]] = {
    bool: lambda value: f' t="b"><v>{value:d}</v></c>',
    int: _number,
    float: _number,
    str: _text,
    datetime: _moment,
    date: lambda value: f' s="{_DATE}"><v>{(value - _DAY_ZERO.date()).days}</v></c>',
}
