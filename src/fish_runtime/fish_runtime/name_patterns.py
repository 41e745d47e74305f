"""A user's `strptime` pattern as a search in a path, which `strptime` itself cannot do."""

import re
from functools import cache

from fish_core.errors import SettingsError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_FIELDS = {
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,9}",
    "s": r"\d{10}",
    "b": f"(?:{'|'.join(MONTHS)})[a-z]*",
    "p": "[ap]m",
    "z": r"Z|[+-]\d\d:?\d\d",
    **dict.fromkeys("ymdHIMS", r"\d\d"),
}
_SAME = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%B": "%b", "\\": "/"}
_MOST_STARS = 4  # each multiplies the time that a search can take


@cache
def pattern_regex(pattern: str) -> re.Pattern[str]:
    """Its groups are named for the codes. It finds the match that is nearest the end of the path."""
    text, pieces, codes = pattern, list[str](), set[str]()
    for short, long in _SAME.items():
        text = text.replace(short, long)
    tokens = re.findall(r"%.?|\*+|[^%*]+", text.strip("*"))
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        code = token[1:]
        if token[0] != "%" or code == "%":
            pieces.append("[^/]*?" if token[0] == "*" else re.escape(code if token == "%%" else token))
        elif code not in _FIELDS:
            known = " ".join(f"%{each}" for each in _FIELDS)
            raise SettingsError(f"name_pattern has {token}, which is not one of {known}. Correct it.")
        else:
            stands_alone = code in "mdHI" and not before.startswith("%") and not after.startswith("%")
            digits = r"(?<!\d)\d\d?(?!\d)" if stands_alone else _FIELDS[code]
            pieces.append(f"(?:{digits})" if code in codes else f"(?P<{code}>{digits})")
            codes.add(code)
    has_day = codes & {"Y", "y"} and ("j" in codes or ("d" in codes and codes & {"m", "b"}))
    if not ("s" in codes or (has_day and ("H" in codes or codes >= {"I", "p"}))):
        raise SettingsError(
            f"name_pattern {pattern!r} must give the year, the day and the hour, as %d.%m.%Y_%H%M%S does. "
            "It may reach into folders, as %Y/%m/%d/%H%M%S does."
        )
    if pieces.count("[^/]*?") > _MOST_STARS:
        raise SettingsError(f"name_pattern has more than {_MOST_STARS} stars. Use fewer.")
    edge = r"(?<!\d)" if tokens[0].startswith("%") else ""
    return re.compile(f"^.*{edge}{''.join(pieces)}", re.IGNORECASE | re.DOTALL | re.ASCII)
