"""Fits a fish in one pair, and decides whether the fit can be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from fish_calibration.rig import Rig
from fish_core import landmarks
from fish_core.sized import Posture
from fish_detector.tracer import Trace
from fish_pdm.default import reasons
from fish_pdm.default.body import SHAPE
from fish_pdm.default.fusion import Evidence, evidence_of
from fish_pdm.default.solver import Solution, Solver
from fish_pdm.fits import Failure
from fish_pdm.settings import SizeSettings
from fish_pdm.shape.model import ShapeModel

_ENDS = [landmarks.SNOUT, landmarks.FORK]
_MOST_HIDDEN, _END_HIDDEN = 0.3, 0.7
_WORST_MISFIT = 2.2  # the r.m.s. miss across the outline, in deviations
_STRANGEST = 6.0  # deviations of any one mode


@dataclass(frozen=True, eq=False)
class View:
    posture: Posture
    evidence: Evidence


class ViewFitter:
    def __init__(self, rig: Rig, model: ShapeModel, settings: SizeSettings) -> None:
        self.rig, self.settings = rig, settings
        self.solver = Solver(rig, model, math.radians(settings.rig_pitch_deg))

    def fit(self, traces: tuple[Trace, Trace]) -> View | Failure:
        solution = self.solver.solve(traces)
        if solution is None:
            return Failure(reasons.UNMATCHED)
        posture = self.solver.posture(solution)
        if reason := self._fault(solution, posture):
            return Failure(reason, posture if np.isfinite(posture.pixels).all() else None)
        return View(posture, evidence_of(solution, self.solver))

    def _fault(self, solution: Solution, posture: Posture) -> str | None:
        misfit = np.sqrt((solution.misses[..., 0] ** 2).clip(max=25).mean())
        if (
            misfit > _WORST_MISFIT
            or abs(solution.values[SHAPE:]).max() > _STRANGEST
            or np.isnan(posture.pixels).any()
        ):
            return reasons.BAD_FIT
        distance = math.hypot(*posture.position)
        sight = posture.position - self.rig.right_position / 2
        if abs(posture.axes[:, 0] @ sight) > math.hypot(*sight) * math.sin(
            math.radians(self.settings.max_yaw_deg)
        ):
            return reasons.TURNED
        if distance > self.settings.max_range_m:
            return reasons.TOO_FAR
        return None


def obstruction(trace: Trace, size: tuple[int, int]) -> str | None:
    """Why this outline is not all there to be measured, if it is not."""
    body = np.delete(trace.outline, [landmarks.UPPER_TIP, landmarks.LOWER_TIP], 0)
    if body.min() < 1 or (body > np.subtract(size, 2)).any():
        return reasons.CUT_OFF
    if trace.hidden.mean() > _MOST_HIDDEN or trace.hidden[_ENDS].max() > _END_HIDDEN:
        return reasons.HIDDEN
    return None
