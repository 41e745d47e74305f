"""How wrong a fit may be: from its noise, from how its views disagree, and from how other models disagree."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.optics import layout
from fish_calibration.rig import Rig
from fish_calibration.solvers.adjustment import Fit, Linearised
from fish_calibration.solvers.choice import MIN_VIEWS
from fish_calibration.solvers.estimate import Estimate
from fish_calibration.solvers.models import Model
from fish_calibration.volume import ranges_about, trial_fish
from fish_core.arrays import Array


def cameras_of(fit: Fit) -> list[Camera]:
    return [Camera.from_vector(*each) for each in zip(fit.sightings.sizes, fit.estimate.cameras, strict=True)]


def rig_of(fit: Fit) -> Rig:
    left, right = cameras_of(fit)
    return Rig(left, right, fit.estimate.rotation, fit.estimate.translation)


def board_ranges(estimate: Estimate) -> tuple[float, float]:
    ranges = np.linalg.norm(estimate.positions, axis=1)
    return float(ranges.min()), float(ranges.max())


def scatter(fit: Fit) -> tuple[Array, float]:
    """As `scatter_of`, allowing for the terms that the model leaves out.

    The views could not show those terms, which does not prove them 0. They count a quarter if the residuals
    are like plain noise, and in full the further the views' disagreement exceeds that.
    """
    own, _ = scatter_of(fit, fit.model)
    richest, noise = scatter_of(fit, fit.model.richest(fit.estimate))
    faith = 0.75 * (fit.noise / noise) ** 2
    return np.vstack([own * np.sqrt(faith), richest * np.sqrt(1 - faith)]), noise


def scatter_of(fit: Fit, model: Model) -> tuple[Array, float]:
    """Deviations (k, RIG_PARAMETERS) with `model`'s terms unknown, and the noise that would explain them.

    Real corners err together, a view at a time, so their count overstates what they tell. A jackknife over
    the views sees that, but is itself noisy. It is averaged with the usual covariance, scaled to match it.
    """
    linear, noise, count = fit.linearised(model), fit.noise, len(fit.sightings.views)
    jackknife = np.empty((0, len(linear.prior_pull)))
    if count >= MIN_VIEWS:
        jackknife = _jackknife(linear, noise)
        curve, total = linear.system(noise)[0], linear.curves.sum(axis=0)
        determined = np.trace(np.linalg.solve(curve, total))
        # Each view is weighed by what the others know, or the one view that reaches a corner would dominate.
        moved = np.einsum("vi,vij,vj->", jackknife, total - linear.curves, jackknife)
        noise = max(noise, np.sqrt(moved / determined))
        jackknife = _jackknife(linear, noise)
    curve = linear.system(noise)[0]
    scale = np.sqrt(np.diag(curve))
    sizes, ways = np.linalg.eigh(curve / np.outer(scale, scale))
    usual = noise * (ways / np.sqrt(np.maximum(sizes, 1e-15))).T / scale
    deviations = np.vstack([usual, jackknife]) / np.sqrt(2) if len(jackknife) else usual
    return (deviations @ model.basis(len(fit.sightings.sizes)).T)[:, : layout.RIG_PARAMETERS], noise


def _jackknife(linear: Linearised, noise: float) -> Array:
    steps = linear.steps_without_each_view(noise)
    return np.asarray((steps - steps.mean(axis=0)) * np.sqrt(1 - 1 / len(steps)))


def disagreement(rig: Rig, rivals: Mapping[Rig, float], estimate: Estimate) -> Array:
    """For each rival, the change in the rig's own parameters that alters lengths as it does, by its odds."""
    if not rivals:
        return np.empty((0, layout.RIG_PARAMETERS))
    snouts, tails, _ = trial_fish(rig, ranges_about(*board_ranges(estimate))[::2], across=8)
    stretch = rig.length_jacobian(snouts, tails)
    scale = np.linalg.norm(stretch, axis=0) + 1e-12
    pixels = [[rig.project(side, end) for side in (0, 1)] for end in (snouts, tails)]
    deviations = np.zeros((len(rivals), layout.RIG_PARAMETERS))
    for row, rival in zip(deviations, rivals, strict=True):
        chords = rival.triangulate(*pixels[0])[0] - rival.triangulate(*pixels[1])[0]
        change = np.log(np.linalg.norm(chords, axis=1) / np.linalg.norm(snouts - tails, axis=1))
        known = np.isfinite(change)
        if known.any():
            # The rim of the pictures, where lenses are extrapolated wildly, must not rule the middle.
            weights = 1 / np.hypot(change[known], 3 * np.median(np.abs(change[known])) + 1e-9)
            rows = stretch[known] / scale * weights[:, None]
            row[:] = np.linalg.lstsq(rows, change[known] * weights, 1e-3)[0] / scale
    odds = np.array(list(rivals.values()))
    return np.asarray(deviations * np.sqrt(odds / max(odds.sum(), 1))[:, None])


def with_uncertainty(rig: Rig, *deviations: Array) -> Rig:
    """Stored as one triangular factor."""
    factor = np.asarray(np.linalg.qr(np.vstack(deviations), mode="r"))
    return replace(rig, deviations=factor)
