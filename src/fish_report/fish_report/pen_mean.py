"""A pen's mean weight, from fish that did not all have the same chance of being measured."""

import math
from typing import NamedTuple

import numpy as np

from fish_core.arrays import Array
from fish_runtime.store.pen_rows import Sample

CONFIDENCE = 0.95
MASS_PER_LENGTH = 3  # 1% in length is about 3% in weight
FITTER_ERROR = 0.005  # in length, shared by all fish
UNKNOWN_CALIBRATION_ERROR = 0.01  # in length, for a calibration that does not state its own
MOST_WEIGHT = 3  # times the usual, up or down, so that no fish can carry the mean
CORRECTION_ERROR = 0.5  # as a share of the correction


class Errors(NamedTuple):
    """Relative standard deviations of the mean weight. More fish shrink only the first."""

    sampling: float
    selection: float
    mass_model: float
    calibration: float
    time_offset: float
    fitter: float


class PenMean(NamedTuple):
    mass: float
    interval: tuple[float, float] | None  # None for a single fish
    errors: Errors | None
    effective_n: float


def weights_of(chances: Array) -> Array:
    """They sum to 1."""
    weights = np.clip(np.median(chances) / chances, 1 / MOST_WEIGHT, MOST_WEIGHT)
    return np.asarray(weights / weights.sum())


def pen_mean(sample: Sample, mass_error: float, refused_share: float, left_out: float = 0.0) -> PenMean:
    """Of at least one fish, each with a weight. `refused_share` is that of the fish seen.

    `left_out` is how far, relatively, the fish that were measured and not weighed would move the mean.
    """
    weights, n = weights_of(sample.chance), len(sample.mass)
    mean, effective_n = float(weights @ sample.mass), float(1 / (weights @ weights))
    if n < 2:
        return PenMean(mean, None, None, effective_n)
    from scipy.special import stdtrit  # slow to load

    shares = weights * (sample.mass / mean - 1)
    # Refusals may depend on length in ways that geometry does not know. One more power of length would move
    # the mean by `per_power`, and the fewer are refused, the less room there is for that.
    per_power = shares @ np.log(sample.fork_length)
    correction = mean / sample.mass.mean() - 1
    calibration = np.nan_to_num(sample.calibration_error, nan=UNKNOWN_CALIBRATION_ERROR)
    errors = Errors(
        sampling=math.sqrt(shares @ shares * n / (n - 1)),
        selection=math.hypot(refused_share * per_power, CORRECTION_ERROR * correction, left_out),
        mass_model=mass_error,
        calibration=MASS_PER_LENGTH * float(weights @ calibration),
        time_offset=MASS_PER_LENGTH * float(weights @ sample.timing_error),
        fitter=MASS_PER_LENGTH * FITTER_ERROR,
    )
    # Only the sampling error is itself estimated from the fish, so only it needs Student's t.
    tail = (1 + CONFIDENCE) / 2
    sampling = stdtrit(max(effective_n - 1, 1), tail) * errors.sampling
    reach = math.hypot(sampling, stdtrit(1e9, tail) * math.hypot(*errors[1:]))
    return PenMean(mean, (mean * math.exp(-reach), mean * math.exp(reach)), errors, effective_n)
