"""What is said of a rig's faults, before sizing and live alike."""

from fish_pdm.alignment.evidence import Evidence
from fish_pdm.alignment.rectifying import Rectifier

NOTABLE, INTOLERABLE = 0.01, 0.05  # relative errors in length


def swapped(evidence: Evidence) -> str:
    if evidence.mirrored_fit.miss / evidence.mirrored_fit.parallax > INTOLERABLE:
        return (
            "The views do not fit the calibration in either order, so every size would be wrong. Check "
            "which camera is the left, and calibrate again."
        )
    return "The cameras look swapped, so every size would be wrong. Give left and right the other way round."


def calibration_error(evidence: Evidence) -> float:
    """The relative error in length if the cameras have turned towards each other as much as the rays miss.

    That turn is the one that matters, and no miss shows it. What matching itself adds is not counted.
    """
    if not evidence.shows_geometry or evidence.fit.miss < 0.4 * evidence.step:
        return 0.0
    return evidence.fit.miss / evidence.fit.parallax


def drifted(evidence: Evidence, rectifier: Rectifier) -> str:
    return (
        f"The cameras' sight lines miss each other by {evidence.fit.miss / rectifier.pixel:.1f} px, so the "
        f"calibration has drifted or is another rig's, and lengths may be {calibration_error(evidence):.0%} "
        "off. Calibrate again."
    )
