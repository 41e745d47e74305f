"""How a fish's ellipse moves and changes between frames."""

import math

from fish_tracker.bernoulli.state import ANGLE, A, B, Doubles, Fish, X, Y
from fish_tracker.compiled import kernel

# Standard deviations after one second.
SURGE_WIDTHS_S = 0.15
SURGE_PER_SPEED = 0.5
CROSS_FLOW_SHARE = 0.6
JITTER = 0.2  # of the half axis
GROWTH_SETTLED = 0.12
GROWTH_NEW = 0.4
GROWTH_AT_EDGE = 0.5
TURN = 0.3
SETTLE_S = 0.5

FIRST_SPEED_WIDTHS_S = 0.6
USUAL_SLENDERNESS = 3.3
EDGE_PULL_PER_S = 3.0


@kernel
def start(fish: Fish, shape: Doubles, columns: int) -> None:
    fish.ellipse[:] = shape
    fish.variance[X], fish.variance[Y] = (0.2 * shape[A]) ** 2, (0.2 * shape[B]) ** 2
    fish.variance[A:] = 0.04
    fish.velocity[:] = 0
    fish.covariance[:] = 0
    fish.velocity_variance[X] = (FIRST_SPEED_WIDTHS_S * columns) ** 2
    fish.velocity_variance[Y] = (FIRST_SPEED_WIDTHS_S * columns / 3) ** 2
    fish.log_odds = fish.settled_s = fish.split_case = fish.merge_case = 0.0
    fish.support = fish.fill = 1.0
    fish.track_id, fish.alive = 0, 1


@kernel
def at_an_end(shape: Doubles, columns: int) -> bool:
    """Whether the fish may go on beyond the left or right edge."""
    return bool(abs(shape[X] - (columns - 1) / 2) + shape[A] > columns / 2 - 1)


@kernel
def predict(fish: Fish, elapsed_s: float, columns: int) -> None:
    shape, variance, dt = fish.ellipse, fish.variance, elapsed_s
    surge = SURGE_WIDTHS_S * columns + SURGE_PER_SPEED * math.hypot(fish.velocity[X], fish.velocity[Y])
    for axis in (X, Y):
        push = (surge if axis == X else surge * CROSS_FLOW_SHARE) ** 2 * dt
        shape[axis] += fish.velocity[axis] * dt
        variance[axis] += dt * (2 * fish.covariance[axis] + dt * (fish.velocity_variance[axis] + push / 3))
        variance[axis] += (JITTER * shape[A + axis]) ** 2 * dt
        fish.covariance[axis] += dt * (fish.velocity_variance[axis] + push / 2)
        fish.velocity_variance[axis] += push

    growth = GROWTH_SETTLED + (GROWTH_NEW - GROWTH_SETTLED) * math.exp(-fish.settled_s / SETTLE_S)
    if at_an_end(shape, columns) and fish.settled_s < SETTLE_S:
        # Only the head shows, so the rest is taken to be an ordinary fish lying along the flow.
        pull = 1 - math.exp(-EDGE_PULL_PER_S * dt)
        longer = pull * max(0.0, USUAL_SLENDERNESS * shape[B] - shape[A])
        shape[A] += longer
        shape[X] += longer if shape[X] > columns / 2 else -longer
        shape[ANGLE] *= 1 - pull
        growth = GROWTH_AT_EDGE
    variance[A] = min(variance[A] + growth**2 * dt, 0.1)
    variance[B] = min(variance[B] + growth**2 * dt, 0.1)
    variance[ANGLE] = min(variance[ANGLE] + (TURN * (1 + 2 * shape[B] / shape[A])) ** 2 * dt, 0.3)


@kernel
def correct_velocity(fish: Fish, predicted: Doubles, predicted_variance: Doubles) -> None:
    """Velocity is linear in position, so it needs no particles of its own."""
    for axis in (X, Y):
        slope = fish.covariance[axis] / predicted_variance[axis]
        fish.velocity[axis] += slope * (fish.ellipse[axis] - predicted[axis])
        fish.velocity_variance[axis] -= slope**2 * (predicted_variance[axis] - fish.variance[axis])
        fish.covariance[axis] = slope * fish.variance[axis]
