"""How a fish's ellipse moves and changes between frames."""

import math

from fish_core.compiled import kernel
from fish_tracker.bernoulli.candidates import support_of
from fish_tracker.bernoulli.state import ANGLE, A, B, Doubles, Record, X, Y

# Standard deviations after one second.
SURGE_WIDTHS_S = 0.085
SURGE_PER_SPEED = 0.3
CROSS_FLOW_SHARE = 1.2
JITTER = 0.2  # of the half axis
GROWTH = 0.2
TURN = 0.4

FIRST_SPEED_WIDTHS_S = 0.75
CAME_FAR_WIDTHS = 0.5
LEAVING_WIDTHS_S = 0.08
LEAVING_HALF_LENGTHS = 0.65  # between its centre and the end of the window,
LEAVING_WIDTHS = 0.1  # and at most this: a long fish may nose out and turn back


@kernel
def start(fish: Record, candidate: Record, columns: int) -> None:
    for axis in range(5):
        fish.ellipse[axis], fish.variance[axis] = candidate.ellipse[axis], candidate.variance[axis]
    for axis in (X, Y):
        fish.velocity[axis] = fish.covariance[axis] = 0
        fish.velocity_variance[axis] = (FIRST_SPEED_WIDTHS_S * columns / (1 + axis)) ** 2
    fish.first_x = candidate.ellipse[X]
    fish.log_odds = fish.unseen_s = fish.farthest_out = 0.0
    fish.support, fish.track_id, fish.alive = support_of(candidate), 0, 1


@kernel
def predict(fish: Record, elapsed_s: float, columns: int) -> None:
    ellipse, variance, dt = fish.ellipse, fish.variance, elapsed_s
    surge = SURGE_WIDTHS_S * columns + SURGE_PER_SPEED * math.hypot(fish.velocity[X], fish.velocity[Y])
    for axis in (X, Y):
        push = (surge if axis == X else surge * CROSS_FLOW_SHARE) ** 2 * dt
        ellipse[axis] += fish.velocity[axis] * dt
        variance[axis] += dt * (2 * fish.covariance[axis] + dt * (fish.velocity_variance[axis] + push / 3))
        variance[axis] += (JITTER * ellipse[A + axis]) ** 2 * dt
        fish.covariance[axis] += dt * (fish.velocity_variance[axis] + push / 2)
        fish.velocity_variance[axis] += push
    variance[A] += GROWTH**2 * dt
    variance[B] += GROWTH**2 * dt
    variance[ANGLE] += TURN**2 * dt


@kernel
def correct_velocity(fish: Record, predicted: Doubles, predicted_variance: Doubles) -> None:
    """Velocity is linear in position, so it needs no particles of its own."""
    for axis in (X, Y):
        slope = fish.covariance[axis] / predicted_variance[axis]
        fish.velocity[axis] += slope * (fish.ellipse[axis] - predicted[axis])
        fish.velocity_variance[axis] -= slope**2 * max(0.0, predicted_variance[axis] - fish.variance[axis])
        fish.covariance[axis] = slope * min(fish.variance[axis], predicted_variance[axis])


@kernel
def note_leaving(fish: Record, columns: int) -> None:
    """A fish that reaches an end briskly, or from afar, is leaving. What comes in there is another fish."""
    offset = fish.ellipse[X] - (columns - 1) / 2
    outward = fish.velocity[X] * math.copysign(1, offset) > LEAVING_WIDTHS_S * columns
    sure = fish.velocity[X] ** 2 > 2 * fish.velocity_variance[X]
    came_far = abs(fish.ellipse[X] - fish.first_x) > CAME_FAR_WIDTHS * columns
    margin = min(LEAVING_HALF_LENGTHS * fish.ellipse[A], LEAVING_WIDTHS * columns)
    if ((outward and sure) or came_far) and abs(offset) > columns / 2 - margin:
        fish.farthest_out = max(fish.farthest_out, min(abs(offset), columns / 2))
