"""Fits a power law to weighed fish, and tells how well it weighs fish that it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fish_core.arrays import Array
from fish_pdm.mass.law import LENGTH, PowerLaw

FOLDS = 10
RIDGES = np.geomspace(1e-5, 1e2, 29)
PROPORTION_REACH = 1.2  # a law covers proportions this far beyond the sample's


@dataclass(frozen=True, eq=False)
class Fitted:
    law: PowerLaw
    held_out: Array  # for each fish, the log of its true weight over that from a fit without it

    @property
    def error(self) -> float:
        """The mean absolute relative error of one fish."""
        return float(np.abs(np.expm1(-self.held_out)).mean())


def fit_law(
    sizes_cm: Mapping[str, Array], grams: Array, source: str, stock_error: float, reach: float
) -> Fitted:
    """The law covers lengths up to `reach` times beyond the sample's.

    `stock_error` is how much a pen's condition may differ from the sample's, as a standard deviation.
    """
    length = sizes_cm[LENGTH]
    shares = {name: values / length for name, values in sizes_cm.items() if name != LENGTH}
    design = np.column_stack([np.ones_like(length), *np.log([length, *shares.values()])])
    target = np.log(grams)

    fold = np.lexsort((grams, length)).argsort() % FOLDS  # by size, so that the rows' order is of no account
    held_out = np.empty_like(target)
    for left_out in (fold == each for each in range(FOLDS)):
        solver = _solver(design[~left_out], target[~left_out])
        held_out[left_out] = target[left_out] - design[left_out] @ solver @ target[~left_out]
    scatter = float(np.sqrt(np.mean(held_out**2)))

    solver = _solver(design, target)
    intercept, size_power, *powers = (solver @ target).tolist()
    covered = _widened(length, reach)
    # The coefficients' own error is the same for every fish of a size. Average it over the sizes covered.
    typical = np.tile(design.mean(axis=0), (50, 1))
    typical[:, 1] = np.log(np.geomspace(*covered, len(typical)))
    law_error = scatter * np.sqrt(((typical @ solver) ** 2).sum(axis=1).mean())

    law = PowerLaw(
        source=source,
        coefficient=float(np.exp(intercept)),
        exponents={LENGTH: size_power - sum(powers), **dict(zip(shares, powers, strict=True))},
        lengths_cm=covered,
        proportions={name: _widened(values, PROPORTION_REACH) for name, values in shares.items()},
        scatter=scatter,
        shared_error=float(np.hypot(stock_error, law_error)),
    )
    return Fitted(law, held_out)


def _solver(design: Array, target: Array) -> Array:
    """The matrix that takes log weights to coefficients.

    Truss distances say much the same thing many times over, so the powers of the proportions are shrunk
    toward 0, by the ridge with the least leave-one-out error.
    """
    shrunk = np.diag(np.arange(design.shape[1]) >= 2)

    def left_out_error(solver: Array) -> float:
        leverage = np.einsum("ij,ji->i", design, solver)
        return float(np.mean(((target - design @ (solver @ target)) / np.maximum(1 - leverage, 1e-9)) ** 2))

    solvers = (np.linalg.pinv(design.T @ design + ridge * shrunk) @ design.T for ridge in RIDGES)
    return min(solvers, key=left_out_error)


def _widened(values: Array, reach: float) -> tuple[float, float]:
    return float(values.min() / reach), float(values.max() * reach)
