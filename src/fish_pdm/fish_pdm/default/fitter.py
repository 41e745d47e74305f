"""Fits the fish that a person clicked: find it, trace it in both pictures, fit, and judge."""

import math

import numpy as np

from fish_calibration.rig import Rig
from fish_core import landmarks
from fish_core.arrays import Array
from fish_core.frames import Frame
from fish_core.pairs import Pair
from fish_detector.detections import Detection, load_detector
from fish_detector.tracer import Trace, retrace, trace
from fish_pdm.default import reasons
from fish_pdm.default.fusion import fuse
from fish_pdm.default.matching import WORST_MATCH, mismatches
from fish_pdm.default.views import View, ViewFitter, obstruction
from fish_pdm.fits import Failure, Fit
from fish_pdm.settings import SizeSettings
from fish_pdm.shape.model import ShapeModel

_SHORTEST_PX = 36
_CLICK_SD = 0.15  # in lengths
_FARTHEST_CLICK = 3.5  # deviations
_MOST_TRIES = 3
_MOST_SKEW_NS = 2_000_000  # one pair shows no speed to correct a skew by


class DefaultFitter:
    def __init__(self, rig: Rig, model: ShapeModel, settings: SizeSettings) -> None:
        self._rig, self._settings = rig, settings
        self._detector = load_detector(settings.detector)
        self._views = ViewFitter(rig, model, settings)

    def fit(self, pair: Pair, clicks: Array) -> Fit | Failure:
        if abs(pair.skew_ns) > _MOST_SKEW_NS:
            return Failure(reasons.OUT_OF_STEP)
        view = self._view(pair, clicks)
        if isinstance(view, Failure):
            return view
        snout, fork = view.posture.outline[[landmarks.SNOUT, landmarks.FORK]]
        if not self._rig.trusts(snout, fork)[0]:
            return Failure(reasons.UNTRUSTED, view.posture)
        if view.evidence.sd * 100 > self._settings.max_error_percent:
            return Failure(reasons.IMPRECISE, view.posture)
        return Fit(view.posture, *fuse([view.evidence], self._views.solver))

    def _view(self, pair: Pair, clicks: Array) -> View | Failure:
        """Of the likeliest candidate that is a fish at all: a neighbour is no answer to this click."""
        for candidates in self._candidates(pair, clicks)[:_MOST_TRIES]:
            left, right = map(_settled, pair.frames, candidates)
            if (
                not (left and right)
                or max(map(_click_miss, (left.ends, right.ends), clicks)) > _FARTHEST_CLICK
            ):
                continue
            reason = obstruction(left, pair.left.size) or obstruction(right, pair.right.size)
            return Failure(reason) if reason else self._views.fit((left, right))
        return Failure(reasons.NO_FISH)

    def _candidates(self, pair: Pair, clicks: Array) -> list[tuple[Detection, Detection]]:
        left, right = (
            [
                each
                for each in self._detector.detect(frame, _SHORTEST_PX, click)
                if _cost(each, click) < math.inf
            ]
            for frame, click in zip(pair.frames, clicks, strict=True)
        )
        costs = mismatches(self._rig, left, right)
        scored = [
            (costs[i, j] / 2 + _cost(left[i], clicks[0]) + _cost(right[j], clicks[1]), left[i], right[j])
            for i, j in np.argwhere(costs < 2 * WORST_MATCH)
        ]
        # A fish that only one camera found is looked for at the other's click.
        step = clicks[1] - clicks[0]
        scored += [(2 * _cost(each, clicks[0]) + 8, each, _moved(each, step)) for each in left]
        scored += [(2 * _cost(each, clicks[1]) + 8, _moved(each, -step), each) for each in right]
        return [(ours, theirs) for _, ours, theirs in sorted(scored, key=lambda each: each[0])]


def _settled(frame: Frame, found: Detection) -> Trace | None:
    traced = trace(frame, found)
    return traced and retrace(frame, traced.ends, traced.back)


def _moved(found: Detection, step: Array) -> Detection:
    return found._replace(snout=found.snout + step, fork=found.fork + step)


def _click_miss(ends: Array, click: Array) -> float:
    return math.dist(ends.mean(0), click) / math.dist(*ends) / _CLICK_SD


def _cost(found: Detection, click: Array) -> float:
    miss = _click_miss(np.array(found[:2]), click)
    return miss**2 - 3 * math.log(found.score) if miss < _FARTHEST_CLICK else math.inf
