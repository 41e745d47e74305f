"""Finds the parts of a recording for which the offset that fits the rest does not hold."""

from itertools import groupby

import numpy as np

from fish_pdm.alignment.evidence import AGREEING_COUNT
from fish_pdm.alignment.fitting import Fit
from fish_pdm.alignment.matching import Burst, is_moving

RICH, RICH_RUN = 10, 50  # moving corners in a burst, and in a run of them
LEAST_JUMP_S = 0.01
LEAST_GAIN = 6.0  # matches that a jump must explain, and no line can
_GRAIN_S, _GRAINS = 0.002, 100  # the offsets that are tried, either side of the fit


def unmatched_runs(fit: Fit) -> list[list[Burst]]:
    """Two or more bursts in a row in which much moves, and far less of it matches than elsewhere."""
    shares = {burst: n / burst.moving for burst, n in _agreeing(fit).items() if burst.moving >= RICH}
    usual = np.percentile([*shares.values()] or [0], 85)
    runs = groupby(sorted(shares, key=lambda burst: burst.time_s), key=lambda b: shares[b] < 0.25 * usual)
    low = [list(bursts) for is_low, bursts in runs if is_low]
    return [run for run in low if len(run) > 1 and sum(burst.moving for burst in run) >= RICH_RUN]


def edge_of(fit: Fit, run: list[Burst]) -> tuple[float, float]:
    """The times between which the run begins or, if the recording opens with it, ends."""
    times = [burst.time_s for burst, n in _agreeing(fit).items() if n >= AGREEING_COUNT]
    if earlier := [time_s for time_s in times if time_s < run[0].time_s]:
        return max(earlier), run[0].time_s
    return run[-1].time_s, min(
        (time_s for time_s in times if time_s > run[-1].time_s), default=run[-1].time_s
    )


def small_jump(fit: Fit) -> tuple[float, float] | None:
    """The times between which the offset changes by a frame or a few, so that the views still match."""
    order = np.argsort([burst.time_s for burst in fit.bursts])
    times = np.array([fit.bursts[number].time_s for number in order])
    if len(times) < 4:
        return None
    shifts = np.arange(-2 * _GRAINS, 2 * _GRAINS + 1) * _GRAIN_S
    misses = fit.residuals - shifts[:, None] * fit.matches["rate_about"] / fit.step
    scores = (fit.burst_of == order[:, None]) @ np.exp(-((misses / 0.6) ** 2)).T
    # By drift, burst and offset. The fit may have bent its drift to straddle the jump.
    tilts = np.outer(np.arange(-_GRAINS, _GRAINS + 1), (times - times.mean()) / np.ptp(times))
    places = tilts.round().astype(int)[..., None] + np.arange(_GRAINS, 3 * _GRAINS + 1)
    so_far = scores[np.arange(len(times))[:, None], places].cumsum(1)
    before, after = so_far[:, :-1], so_far[:, -1:] - so_far[:, :-1]
    is_jump = np.abs(before.argmax(2) - after.argmax(2)) * _GRAIN_S >= LEAST_JUMP_S
    gains = ((before.max(2) + after.max(2) - so_far[:, -1].max()) * is_jump).max(0)
    cut = gains.argmax()
    return (times[cut], times[cut + 1]) if gains[cut] > LEAST_GAIN else None


def _agreeing(fit: Fit) -> dict[Burst, int]:
    """How many moving points of each burst the fit explains."""
    return dict(zip(fit.bursts, fit.count(fit.agrees & is_moving(fit.matches)).tolist(), strict=True))
