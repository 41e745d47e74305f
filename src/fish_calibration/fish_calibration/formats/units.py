"""Settles the unit of another tool's calibration, or says that it cannot be settled."""

import re

from fish_calibration.rig import BASELINES_M
from fish_core.errors import CalibrationError

METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
USUAL_BASELINES_M = (0.02, 1.2)  # a unit is derived only if it alone, of mm, cm and m, gives one of these
_SPELLINGS = {"millimet": "mm", "centimet": "cm", "met": "m", "inch": "in"}


def metres_in(unit: str) -> float | None:
    """Of `mm`, `Millimetres` or `25 mm`."""
    spelt = re.fullmatch(r"(\d+(?:[.,]\d+)?)?\s*([a-z]+?)(?:res?|ers?|es)?", unit.strip().lower())
    if not spelt or (name := _SPELLINGS.get(spelt[2], spelt[2])) not in METRES:
        return None
    return float((spelt[1] or "1").replace(",", ".")) * METRES[name] or None


def settle(baseline: float, stated: str | None, given: str | None) -> tuple[float, list[str]]:
    """Metres in the file's unit, and a note if that had to be derived. `given` is the user's word."""
    own = metres_in(stated) if stated else None
    possible = own is not None and BASELINES_M[0] <= baseline * own < BASELINES_M[1]
    if given is not None:
        if (metres := metres_in(given)) is None:
            raise CalibrationError(
                f"calibration_units must be mm, cm, m, in, or a length such as 25mm, not {given!r}."
            )
        if possible and metres != own:
            raise CalibrationError(
                f"its lengths are in {stated}, not {given}. Leave out --calibration-units."
            )
        return metres, []
    if not baseline:
        raise CalibrationError("its two cameras are at one place. Calibrate them together, as a stereo pair.")
    if own and possible:
        return own, []
    if own:
        raise CalibrationError(
            f"a baseline of {baseline:.4g} {stated} is absurd. If the board was given in another unit, "
            "name that with --calibration-units."
        )
    low, high = USUAL_BASELINES_M
    usual = [name for name in ("mm", "cm", "m") if low <= baseline * METRES[name] <= high]
    if stated or len(usual) != 1 or usual == ["cm"]:  # so small a number is as likely to count squares
        raise CalibrationError(
            f"its cameras are {baseline:.4g} apart, and the unit is in doubt. Give --calibration-units as "
            "mm, cm, m or in, or as a length such as 25mm if it counts the board's squares."
        )
    note = (
        f"The calibration names no unit. Its cameras are {baseline:.4g} apart, which was taken as {usual[0]}."
    )
    return METRES[usual[0]], [note]
