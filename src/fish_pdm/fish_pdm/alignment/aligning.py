"""Decides, before sizing starts, whether two cameras' footage fits its calibration and is in step."""

import math
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from fish_calibration.rig import Rig
from fish_camera.stereo import Recordings, StereoSource
from fish_core.errors import CalibrationError, SourceError
from fish_core.frames import NS_PER_S
from fish_core.pairs import Pair
from fish_core.wording import clock
from fish_pdm.alignment.evidence import Evidence
from fish_pdm.alignment.fitting import Line
from fish_pdm.alignment.jumps import edge_of, small_jump, unmatched_runs
from fish_pdm.alignment.matching import CELLS, LONGEST_STEP_S, SURE_STEP_S
from fish_pdm.alignment.rectifying import Rectifier
from fish_pdm.alignment.sampling import Reel, Sampler
from fish_pdm.alignment.searching import FAR_S, Search
from fish_pdm.alignment.verdicts import INTOLERABLE, NOTABLE, calibration_error, drifted, swapped

STILLS = 6
SLOW_SD_FRAMES = 0.05  # the least error of an offset, if frames are over SURE_STEP_S apart
MOST_DRIFT = 0.003  # 30 frames a second that are stamped as 29.97 give a third of this
USUAL_SPEED_M_S = 0.6  # stands in where a fish's own is not known
DECLARE = "If they are in step, give --synchronised true; if you know the offset, add --offset-ms."
UNMATCHED = (
    "Too little matches between the views to check them, so sizes may be far off. Check that they are of one "
    "moment, in the right order, not mirrored, and from the calibrated rig."
)


@dataclass(frozen=True, eq=False)
class Alignment:
    source: StereoSource  # its pairs have the nearest frames, at their true times
    offset_s: float = 0.0  # as the setting, with what the user gave included
    drift: float = 0.0  # likewise
    offset_sd_s: float = 0.0  # 0 for stills, and for cameras that are declared synchronised
    drift_sd: float = 0.0
    length_error: float = 0.0  # the relative standard deviation that `offset_sd_s` gives all lengths alike
    calibration_error: float = 0.0  # the same from a drifted calibration, if that is warned of
    miss_px: float = math.nan  # what is systematic in the rays' miss; NaN if too little was matched
    notes: tuple[str, ...] = ()  # what was corrected
    warnings: tuple[str, ...] = ()


def align(source: StereoSource, rig: Rig) -> Alignment:
    """Raises a `FishgaugeError` if the footage is resized, swapped, or out of step beyond repair."""
    rectifier = Rectifier(rig.for_pictures(*source.sizes()), CELLS)
    if not isinstance(source, Recordings):
        return _with_geometry(Alignment(source), _evidence_of_stills(source, rectifier), rectifier)
    with closing(Reel(source, 0)) as left, closing(Reel(source, 1)) as right:
        search = Search(Sampler((left, right), rectifier), is_bag=source.share_a_clock)
        evidence = search.as_stated() if source.settings.synchronised else search.find()
        stated = Alignment(source, source.settings.offset_ms / 1e3, source.settings.drift_ppm / 1e6)
        if source.settings.synchronised or evidence.is_swapped:
            return _with_geometry(replace(stated, warnings=_doubts(evidence)), evidence, rectifier)
        if not search.is_timed(evidence):
            return _with_geometry(_unchecked(stated, evidence, right.period_s, rig), evidence, rectifier)
        evidence, warnings = _throughout(search, evidence)
        stated = _with_geometry(replace(stated, warnings=warnings), evidence, rectifier)
        evidence = search.refined(evidence)
    _refuse_a_small_jump(evidence)
    return _corrected(stated, source, evidence, right.period_s)


def _evidence_of_stills(source: StereoSource, rectifier: Rectifier) -> Evidence:
    chosen = set(np.linspace(0, source.survey().frames - 1, STILLS).round().astype(int).tolist())
    pairs = (event for event in source.events(only=chosen) if isinstance(event, Pair))
    return Evidence.gather(rectifier, (([pair.left], [pair.right]) for pair in pairs))


def _with_geometry(alignment: Alignment, evidence: Evidence, rectifier: Rectifier) -> Alignment:
    if evidence.is_swapped:
        raise SourceError(swapped(evidence))
    if calibration_error(evidence) > INTOLERABLE:
        raise CalibrationError(drifted(evidence, rectifier))
    warnings = alignment.warnings
    if calibration_error(evidence) > NOTABLE:
        alignment = replace(alignment, calibration_error=calibration_error(evidence))
        warnings += (drifted(evidence, rectifier),)
    if evidence.shows_geometry:
        return replace(alignment, miss_px=evidence.fit.miss / rectifier.pixel, warnings=warnings)
    return replace(alignment, warnings=warnings or (UNMATCHED,))


def _doubts(evidence: Evidence) -> tuple[str, ...]:
    """About cameras that are declared synchronised."""
    if evidence.shows_timing and evidence.snapped() != Line():
        found = f"put them {abs(evidence.fit.offset) * 1e3:.1f} ms apart"
    elif not evidence.shows_timing and evidence.has_plenty_moving:
        found = "do not agree on what moves"
    else:
        return ()
    return (f"The cameras are declared synchronised, but their pictures {found}. Sizes may be wrong.",)


def _unchecked(stated: Alignment, evidence: Evidence, period_s: float, rig: Rig) -> Alignment:
    if evidence.has_plenty_moving:
        remedy = " ".join(stated.source.report().warnings) or (
            "Check that the two recordings belong together and the calibration is this rig's, and give a "
            "larger offset roughly with --offset-ms. If they are in step, give --synchronised true."
        )
        raise SourceError(
            f"What moves in the left view is not found in the right, within {FAR_S:.0f} s. {remedy}"
        )
    is_slow = evidence.bursts and period_s >= LONGEST_STEP_S
    cause = "The frames are too far apart" if is_slow else "Too little is seen to move"
    length_error = period_s / 2 * USUAL_SPEED_M_S / rig.baseline
    warning = f"{cause} to tell whether the cameras are in step, so lengths may be {length_error:.0%} off."
    return replace(
        stated, offset_sd_s=period_s / 2, length_error=length_error, warnings=(f"{warning} {DECLARE}",)
    )


def _throughout(search: Search, evidence: Evidence) -> tuple[Evidence, tuple[str, ...]]:
    """One line must hold for all of the footage. A part that matches at no offset is only warned of."""
    runs = unmatched_runs(evidence.fit)
    longest = max(runs, key=len, default=[])
    if longest and (other := search.other_offset(evidence, longest)):
        steeper = search.through(evidence, *other)
        runs = unmatched_runs(steeper.fit)
        if not search.is_timed(steeper) or sum(map(len, runs)) >= len(longest) or small_jump(steeper.fit):
            raise _jump(*edge_of(evidence.fit, longest))
        evidence = steeper
    _refuse_a_small_jump(evidence)
    return evidence, tuple(
        f"From {clock(run[0].time_s)} to {clock(run[-1].time_s)} the views do not match, so their timing is "
        "unchecked there. Look for a covered lens, or cut that part out."
        for run in runs
    )


def _refuse_a_small_jump(evidence: Evidence) -> None:
    if between := small_jump(evidence.fit):
        raise _jump(*between)


def _jump(from_s: float, to_s: float) -> SourceError:
    return SourceError(
        f"The offset between the cameras jumps, as when one loses frames, at about {clock(from_s)} to "
        f"{clock(to_s)}. Cut both recordings there, and measure what comes before and after apart."
    )


def _corrected(stated: Alignment, source: Recordings, evidence: Evidence, period_s: float) -> Alignment:
    fit, line = evidence.fit, evidence.snapped()
    # What was rounded away is an error too, if it was real.
    offset_sd_s = max(fit.offset_sd, abs(fit.offset - line.at(fit.middle_s)))
    if period_s > SURE_STEP_S:
        offset_sd_s = max(offset_sd_s, SLOW_SD_FRAMES * period_s)
    length_error = offset_sd_s * fit.length_error_per_s
    found = replace(
        stated, offset_sd_s=offset_sd_s, drift_sd=evidence.drifting_fit.drift_sd, length_error=length_error
    )
    vague = f"known only to {offset_sd_s * 1e3:.1f} ms, which is {length_error:.1%} in length"
    if line != Line() and length_error > INTOLERABLE / 2:
        raise SourceError(
            f"The cameras are out of step by about {fit.offset * 1e3:.0f} ms, but that is {vague}. "
            "Give longer footage, or the exact offset with --offset-ms and --synchronised true."
        )
    if length_error > NOTABLE:
        found = replace(
            found, warnings=(*found.warnings, f"The time between the cameras is {vague}. {DECLARE}")
        )
    if line == Line():
        return found
    offset_s = stated.offset_s + line.at(source.clocks[1].offset_ns / NS_PER_S)
    drift = (1 + stated.drift) * (1 + line.drift) - 1
    if abs(drift) > MOST_DRIFT:
        raise SourceError(
            f"The offset between the cameras changes by {abs(drift) * 1e3:.0f} ms a second, which is more "
            "than clocks drift. Check that each recording states its true frame rate and has lost no frames."
        )
    note = f"The cameras are out of step, and were corrected as by --offset-ms {offset_s * 1e3:.1f}"
    note += f" --drift-ppm {drift * 1e6:.1f}" * bool(drift) + f" (standard error {offset_sd_s * 1e3:.1f} ms)."
    retimed = source.retimed(offset_s * 1e3, drift * 1e6)
    return replace(found, source=retimed, offset_s=offset_s, drift=drift, notes=(note,))
