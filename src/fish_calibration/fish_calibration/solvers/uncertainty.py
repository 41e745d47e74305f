"""How wrong a fit may be: from its noise, from how its views disagree, and from how other models disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.optics import layout
from fish_calibration.rig import Rig
from fish_calibration.solvers.adjustment import Fit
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


def scatter(fit: Fit, model: Model) -> Array:
    """Deviations (k, RIG_PARAMETERS) of the fit, were all of `model`'s terms unknown.

    Real corners err together, a view at a time, so their count overstates what they tell. A jackknife over
    the views sees that, but is itself noisy. It is averaged with the usual covariance, scaled to match it.
    """
    linear, noise, count = fit.linearised(model), fit.noise, len(fit.sightings.views)
    jackknife = np.empty((0, len(linear.prior_pull)))
    if count >= MIN_VIEWS:
        steps = linear.steps_without_each_view(noise)
        jackknife = (steps - steps.mean(axis=0)) * np.sqrt((count - 1) / count)
        curve, total = linear.system(noise)[0], linear.curves.sum(axis=0)
        determined = np.trace(np.linalg.solve(curve, total))
        # Each view is weighed by what the others know, or the one view that reaches a corner would dominate.
        moved = np.einsum("vi,vij,vj->", jackknife, total - linear.curves, jackknife)
        noise = max(noise, np.sqrt(moved / determined))
        steps = linear.steps_without_each_view(noise)
        jackknife = (steps - steps.mean(axis=0)) * np.sqrt((count - 1) / count)
    curve = linear.system(noise)[0]
    scale = np.sqrt(np.diag(curve))
    sizes, ways = np.linalg.eigh(curve / np.outer(scale, scale))
    usual = noise * (ways / np.sqrt(np.maximum(sizes, 1e-15))).T / scale
    deviations = np.vstack([usual, jackknife]) / np.sqrt(2) if len(jackknife) else usual
    return (deviations @ model.basis(len(fit.sightings.sizes)).T)[:, : layout.RIG_PARAMETERS]


def disagreement(rig: Rig, rivals: Sequence[Rig], estimate: Estimate) -> Array:
    """For each rival, the change in the rig's own parameters that alters lengths as the rival does."""
    snouts, tails, _ = trial_fish(rig, ranges_about(*board_ranges(estimate))[::2], across=8)
    stretch = rig.length_jacobian(snouts, tails)
    scale = np.linalg.norm(stretch, axis=0) + 1e-12
    pixels = [[rig.project(side, end) for side in (0, 1)] for end in (snouts, tails)]
    changes = np.empty((len(snouts), len(rivals)))
    for column, rival in zip(changes.T, rivals, strict=True):
        chords = rival.triangulate(*pixels[0])[0] - rival.triangulate(*pixels[1])[0]
        column[:] = np.log(np.linalg.norm(chords, axis=1) / np.linalg.norm(snouts - tails, axis=1))
    deviations = np.zeros((len(rivals), layout.RIG_PARAMETERS))
    for row, change in zip(deviations, changes.T, strict=True):
        known = np.isfinite(change)
        if known.any():
            # The rim of the pictures, where lenses are extrapolated wildly, must not rule the middle.
            weights = 1 / np.hypot(change[known], 3 * np.median(np.abs(change[known])) + 1e-9)
            rows = stretch[known] / scale * weights[:, None]
            row[:] = np.linalg.lstsq(rows, change[known] * weights, 1e-3)[0] / scale
    return deviations / np.sqrt(max(len(rivals), 1))


def with_uncertainty(rig: Rig, *deviations: Array) -> Rig:
    """Stored as one triangular factor."""
    factor = np.linalg.qr(np.vstack(deviations), mode="r")
    return replace(rig, deviations=factor)
