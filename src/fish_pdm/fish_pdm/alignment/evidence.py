"""What a set of bursts shows beyond doubt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from fish_pdm.alignment.fitting import Fit, Line, fit_bursts
from fish_pdm.alignment.matching import Burst, Views, is_moving, match_burst
from fish_pdm.alignment.rectifying import Rectifier

# Of matches made by chance, at most about a third fit any one offset. Of true ones, three quarters do.
AGREEING_SHARE, AGREEING_COUNT = 0.6, 4  # in one burst
CONVINCING_SHARE, CONVINCING_COUNT = 0.55, 15  # in all, from the first such burst to the last
PLENTY = 150  # moving corners in all: with so many, it means something if they do not match
MIRROR_EVERY = 4  # bursts, after the first few
SIGNIFICANT = 3.0  # standard errors
NEGLIGIBLE_S = 0.0005


@dataclass(frozen=True, eq=False)
class Evidence:
    """`mirrored` are some of the same bursts, matched as if the cameras were the other way round."""

    bursts: Sequence[Burst]
    mirrored: Sequence[Burst]
    step: float

    @classmethod
    def gather(cls, rectifier: Rectifier, views: Iterable[Views]) -> "Evidence":
        bursts, mirrored = [], list[Burst]()
        for each in views:
            bursts.append(match_burst(rectifier, each))
            if bursts[-1].corners and is_mirror_due(mirrored, len(bursts)):
                mirrored += mirror(rectifier, each)
        return cls(bursts, mirrored, rectifier.step)

    @cached_property
    def drifting_fit(self) -> Fit:
        return fit_bursts(self.bursts, self.step)

    @cached_property
    def fit(self) -> Fit:
        """With a drift only if there is one."""
        free = self.drifting_fit
        span_s = np.ptp([burst.time_s for burst in self.bursts] or [0])
        drifts = abs(free.line.drift) > max(
            (SIGNIFICANT + 0.5) * free.drift_sd, 2 * NEGLIGIBLE_S / (span_s + 1)
        )
        return free if drifts else fit_bursts(self.bursts, self.step, drift=0)

    @property
    def shows_geometry(self) -> bool:
        """Whether the two views are of one scene, through about this calibration."""
        return _convinces(self.fit, _all(self.fit))

    @property
    def shows_timing(self) -> bool:
        """Whether they agree on what moves too."""
        return _convinces(self.fit, is_moving(self.fit.matches))

    @property
    def hints_at_timing(self) -> bool:
        moving = is_moving(self.fit.matches)
        return bool((self.fit.agrees & moving).sum() >= max(CONVINCING_COUNT, 0.35 * moving.sum()))

    @property
    def has_plenty_moving(self) -> bool:
        return sum(burst.moving for burst in self.bursts) >= PLENTY

    @cached_property
    def mirrored_fit(self) -> Fit:
        return fit_bursts(self.mirrored, self.step, drift=0)

    @cached_property
    def is_swapped(self) -> bool:
        """Swapped views of a converging rig can meet too, but fewer of them, and less well."""
        other = self.mirrored_fit
        if not _convinces(other, _all(other)):
            return False
        if not self.shows_geometry:
            return True
        same = np.array([any(is_mirror_of(each, burst) for each in self.mirrored) for burst in self.bursts])
        ours, theirs = self.fit.count(self.fit.agrees)[same].sum(), other.agrees.sum()
        misses_less = self.fit.miss > max(2.5 * other.miss, 0.5 * self.step)
        return bool(theirs > (0.8 if misses_less else 1.5) * ours and other.miss < self.fit.miss + self.step)

    def were_nearest(self, period_s: float) -> bool:
        """Whether the frames that were compared are the ones that the fit says belong together."""
        return all(abs(b.skew_s + self.fit.line.at(b.time_s)) < 0.8 * period_s for b in self.bursts)

    def snapped(self) -> Line:
        """The fit's line, or none, or one of whole frames, if it cannot be told from that."""
        fit = self.fit
        if fit.line.drift:
            return fit.line
        # Also the offset at which the frames that were compared would have been taken together.
        for offset in (0.0, -median_low(burst.skew_s for burst in self.bursts)):
            if abs(fit.offset - offset) < max(SIGNIFICANT * fit.offset_sd, NEGLIGIBLE_S):
                return Line(offset)
        # Cameras that run freely are likely to drift, so less proof of it will do.
        free = self.drifting_fit
        return free.line if abs(free.line.drift) > 2 * free.drift_sd else fit.line


def is_mirror_due(mirrored: Sequence[Burst], count: int) -> bool:
    """Whether burst number `count` is to be matched the other way round too."""
    return len(mirrored) < 3 or sum(burst.corners for burst in mirrored) < PLENTY or not count % MIRROR_EVERY


def is_mirror_of(mirrored: Burst, burst: Burst) -> bool:
    return abs(mirrored.time_s + mirrored.skew_s - burst.time_s) < 1e-4


def mirror(rectifier: Rectifier, views: Views) -> list[Burst]:
    """Empty if the pictures differ in size, which would have shown a swap already."""
    left, right = views
    return [match_burst(rectifier, (right, left))] if left[0].size == right[0].size else []


def _all(fit: Fit) -> NDArray[np.bool_]:
    return np.ones(len(fit.matches), bool)


def _convinces(fit: Fit, chosen: NDArray[np.bool_]) -> bool:
    order = np.argsort([burst.time_s for burst in fit.bursts])
    agreeing, matched = fit.count(fit.agrees & chosen)[order], fit.count(chosen)[order]
    good = np.flatnonzero(agreeing >= np.maximum(AGREEING_COUNT, AGREEING_SHARE * matched))
    span = slice(good[0], good[-1] + 1) if len(good) else slice(0)
    return bool(
        agreeing[good].sum() >= CONVINCING_COUNT
        and agreeing[span].sum() >= CONVINCING_SHARE * matched[span].sum()
    )
