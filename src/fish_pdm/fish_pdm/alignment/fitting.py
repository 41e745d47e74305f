"""Explains how far the rays miss: by the time between the cameras, and by errors in the calibration.

A point that crosses the rows at some rate is seen off its row by that rate times the time between the two
pictures. A calibration's error moves it too, but smoothly over the picture, and whatever its rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_pdm.alignment.matching import MATCH, Burst, is_moving

FURTHEST_S = 0.4  # frames that are further apart say nothing of the offset
DRIFT_SD = 2e-3  # beforehand
CALIBRATION_SD = 0.01  # radians, likewise, for a term that is 1 at a radian from the middle
TRIALS = 400
ON_ITS_ROW = 1.0  # cells
LEAST_VARIANCE = 0.03
SLIP = 0.1  # cells: how far two views' matches may all slide along a body, which no scatter would show


class Line(NamedTuple):
    """What must be added to the right camera's times, in seconds."""

    offset: float = 0.0  # at time 0
    drift: float = 0.0

    def at(self, time_s: float) -> float:
        return self.offset + self.drift * time_s


@dataclass(frozen=True, eq=False)
class Fit:
    bursts: Sequence[Burst]
    line: Line
    middle_s: float  # where the offset is best known
    offset_sd: float  # there
    drift_sd: float
    miss: float  # radians: the root mean square of what the calibration explains
    step: float
    matches: NDArray[np.void]  # of all bursts
    burst_of: NDArray[np.intp]
    residuals: Array  # cells

    @property
    def offset(self) -> float:
        return self.line.at(self.middle_s)

    @property
    def agrees(self) -> NDArray[np.bool_]:
        return np.abs(self.residuals) < ON_ITS_ROW

    def count(self, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
        """By burst."""
        return np.bincount(self.burst_of[chosen], minlength=len(self.bursts))

    @property
    def parallax(self) -> float:
        """Of the nearer things, which are the ones that get measured."""
        seen = self.matches["parallax"][self.agrees]
        return float(np.percentile(seen, 60)) if len(seen) else 1.0

    @property
    def length_error_per_s(self) -> float:
        """The relative error in the length of the faster things that a second of offset would give."""
        seen = self.matches[self.agrees & is_moving(self.matches)]
        errors = np.abs(seen["rate_along"]) / seen["parallax"]
        return float(np.percentile(errors, 70)) if len(seen) else 0.0


def fit_bursts(bursts: Sequence[Burst], step: float, drift: float | None = None) -> Fit:
    """`step` is a cell in radians. A `drift` that is given is held."""
    matches = np.concatenate([np.zeros(0, MATCH), *(burst.matches for burst in bursts)])
    burst_of = np.repeat(np.arange(len(bursts)), [len(burst.matches) for burst in bursts])
    times, skews = (np.array([getattr(b, name) for b in bursts])[burst_of] for name in ("time_s", "skew_s"))
    if len(matches) < 3:
        return Fit(
            bursts, Line(), 0, FURTHEST_S, DRIFT_SD, 0, step, matches, burst_of, np.full(len(matches), 9.0)
        )

    rates = matches["rate_about"] / step
    middle_s = float(np.average(times, weights=np.minimum(rates**2, np.percentile(rates**2, 90)) + 1e-9))
    since = times - middle_s
    # Solve for the change from the line that the frames were chosen by, which is where they were sought.
    slope = (
        float(np.polyfit(since, -skews, 1)[0]) if drift is None and np.ptp(skews) > FURTHEST_S else drift or 0
    )
    level = float(np.median(-skews - slope * since))
    misses = matches["miss"] / step - rates * (skews + level + slope * since)
    terms = np.column_stack([rates, rates * since * (drift is None), _calibration_terms(matches)])
    prior = np.array([FURTHEST_S, DRIFT_SD, *[CALIBRATION_SD / step] * (terms.shape[1] - 2)]) ** -2.0
    noise = np.sqrt(matches["variance"] + LEAST_VARIANCE)

    values = _best_of_trials(terms, misses, since)
    values, weights, scale = _reweigh(terms, misses, noise, prior, values)
    residuals = misses - terms @ values
    offset_sd, drift_sd = _errors(terms, residuals, weights / scale**2, prior, _groupings(matches, burst_of))
    evidence = weights * rates**2
    speeds = np.hypot(matches["rate_along"], matches["rate_about"]) / step
    slip_s = SLIP * evidence.sum() / ((evidence * speeds).sum() + 1e-9)

    slope += values[1]
    line = Line(level + values[0] - slope * middle_s, slope)
    explained = (terms[:, 2:] @ values[2:])[np.abs(residuals) < ON_ITS_ROW]
    miss = float(np.sqrt((explained**2).sum() / max(len(explained), 1))) * step
    offset_sd = min(float(np.hypot(offset_sd, slip_s)), FURTHEST_S)
    return Fit(bursts, line, middle_s, offset_sd, drift_sd, miss, step, matches, burst_of, residuals)


def _calibration_terms(matches: NDArray[np.void]) -> Array:
    """A turn of either camera, a change of focal length or a shift of the baseline gives a sum of these."""
    x, y, near = (matches[name] - matches[name].mean() for name in ("along", "about", "disparity"))
    return np.column_stack([np.ones(len(x)), x, y, x * y, x * x / 2, y * y / 2, near, near * y])


def _best_of_trials(terms: Array, misses: Array, since: Array) -> Array:
    """The offset, drift and constant miss, from a few matches at a time, that most matches agree with."""
    rng, simple = np.random.default_rng(0), terms[:, :3]
    chances = np.abs(simple[:, 0]) + 1e-6
    picks = rng.choice(len(misses), (TRIALS, 3), p=chances / chances.sum())
    picks[:, 0] = rng.integers(len(misses), size=TRIALS)
    chosen = simple[picks]
    chosen[::2, :, 1] = 0  # half of the trials have no drift
    normal = chosen.swapaxes(1, 2) @ chosen + np.diag([1.0, 1.0, 1e-6])
    trials = np.linalg.solve(normal, chosen.swapaxes(1, 2) @ misses[picks, None])[..., 0]
    is_near = np.abs(trials[:, 0]) + np.abs(trials[:, 1]) * since.std() < FURTHEST_S
    trials = np.vstack([[0, 0, np.median(misses)], trials[is_near & (np.abs(trials[:, 1]) < 3 * DRIFT_SD)]])
    scores = (1 / (1 + (misses - trials @ simple.T) ** 2)).sum(1)
    return np.pad(trials[scores.argmax()], (0, terms.shape[1] - 3))


def _reweigh(
    terms: Array, misses: Array, noise: Array, prior: Array, values: Array
) -> tuple[Array, Array, float]:
    """Cauchy's weights let a twisted calibration be found; Tukey's then leave the wrong matches out."""
    for width in (3, 3, 2, 2, 1.5, 1, 1, 0.7, 0.5):
        weights = 1 / (1 + ((misses - terms @ values) / width) ** 2) ** 2
        values = _solved(terms, misses, weights, prior)
    for _ in range(6):
        residuals = misses - terms @ values
        near = np.abs(residuals / noise)[np.abs(residuals) < 1.5 * ON_ITS_ROW]
        scale = max(1.48 * float(np.median(near)), 0.3) if len(near) else 1.0
        weights = np.maximum(1 - (residuals / noise / (4.7 * scale)) ** 2, 0) ** 2 / noise**2
        values = _solved(terms, misses, weights, prior * scale**2)
    return values, weights, scale


def _solved(terms: Array, misses: Array, weights: Array, prior: Array) -> Array:
    weighted = terms.T * weights
    return np.asarray(np.linalg.solve(weighted @ terms + np.diag(prior), weighted @ misses), float)


def _groupings(matches: NDArray[np.void], burst_of: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Matches err together: those of one moment, and those of one fish, which keeps to its rows."""
    return [burst_of, np.unique(matches["about"] // 0.05, return_inverse=True)[1]]


def _errors(
    terms: Array, residuals: Array, weights: Array, prior: Array, groupings: list[NDArray[np.intp]]
) -> tuple[float, float]:
    """Of offset and drift: the largest that the model gives, or leaving out one group at a time."""
    normal = (terms.T * weights) @ terms + np.diag(prior)
    variances = [np.diag(np.linalg.inv(normal))]
    for groups in groupings:
        weighted = (groups == np.unique(groups)[:, None])[:, None] * (terms.T * weights)
        moves = np.linalg.solve(normal - weighted @ terms, weighted @ residuals[:, None])
        variances.append((moves[..., 0] ** 2).sum(0))
    # Robust weights follow the residuals, so the fit moves more than these fixed ones say.
    offset_sd, drift_sd = 1.3 * np.sqrt(np.max(variances, axis=0)[:2])
    return float(offset_sd), float(drift_sd)
