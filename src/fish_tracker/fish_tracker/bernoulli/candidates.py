"""Gathers the cells that vote for the same ellipse. That is what parts fish that touch."""

import math

import cv2
import numpy as np

from fish_core.compiled import kernel
from fish_tracker.bernoulli.state import (
    ANGLE,
    CANDIDATE,
    DOUBT,
    NOBODY,
    A,
    B,
    Doubles,
    Floats,
    Owners,
    Record,
    Records,
    X,
    Y,
)
from fish_tracker.ellipses import area_in_view, cover

MOST_CANDIDATES = 128
VOTER_LOG_ODDS = -1.0
AGREEMENT = 0.38  # the greatest `disagreement` between votes for one fish
SAME_FISH = 0.53  # and between candidates that are one fish
SIZE_WEIGHT = 0.45
LEAST_SUPPORT = 0.14
LEAST_MASS = 2.0
EXPLAINED_SHARE = 0.2
EXPLAINED_MARGIN = 0.3
PLAIN_DOUBT = 0.24
DOUBT_POWER = 3.0
BLOB_DOUBT = 0.2
POSITION_DOUBT = 1.2
SIZE_DOUBT = 0.95


def votes_of_blobs(log_ratio: Floats) -> Floats:
    """For evidence that brings no votes: each patch of foreground votes for its own moments."""
    count, patches = cv2.connectedComponents((log_ratio > 0).view(np.uint8))
    y, x = np.indices(patches.shape).reshape(2, -1)
    area, *sums = (np.bincount(patches.ravel(), term, count) for term in (None, x, y, x * x, x * y, y * y))
    x, y, xx, xy, yy = sums / np.maximum(area, 1)
    xx, xy, yy = xx - x * x + 1 / 12, xy - x * y, yy - y * y + 1 / 12
    middle, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    axes = 2 * np.sqrt([middle + gap, middle - gap])
    votes = np.array([x, y, *axes, np.arctan2(2 * xy, xx - yy) / 2, np.full(count, BLOB_DOUBT)], np.float32)
    votes[DOUBT, 0] = 0  # the background abstains
    return votes.take(np.asarray(patches, np.intp), axis=1)


@kernel
def disagreement(one: Doubles, x: float, y: float, a: float, b: float) -> float:
    """How unlike `one` another ellipse is: 1 is half a length along, or a whole depth across."""
    return math.sqrt(
        ((x - one[X]) / max(a, one[A])) ** 2
        + ((y - one[Y]) / (2 * max(b, one[B], abs(one[ANGLE]) * one[A] / 2) + 0.5)) ** 2
        + (SIZE_WEIGHT * 2 * (a - one[A]) / (a + one[A])) ** 2
    )


@kernel
def gather(log_ratio: Floats, votes: Floats, owners: Owners) -> Records:
    """The candidates, surest first. `owners` is filled in."""
    rows, columns = log_ratio.shape
    owner, ballots, odds = owners.ravel(), votes.reshape(6, -1), log_ratio.ravel()
    voters, chances, weights = np.empty(len(odds), np.int64), np.empty(len(odds)), np.empty(len(odds))
    waiting = 0
    for cell in range(len(odds)):
        owner[cell] = NOBODY
        if odds[cell] > VOTER_LOG_ODDS and odds[cell] != 0 and ballots[DOUBT, cell] > 0:
            chances[cell] = 1 / (1 + math.exp(-odds[cell]))
            weights[cell] = (chances[cell] / ballots[DOUBT, cell]) ** 2
            voters[waiting] = cell
            waiting += 1

    candidates, count = np.zeros(MOST_CANDIDATES, CANDIDATE), 0
    while waiting and count < MOST_CANDIDATES:
        found = candidates[count]
        doubt = _find_mode(ballots, voters[:waiting], weights, found.ellipse)
        x, y, a, b, _ = found.ellipse
        winner = count
        for earlier in range(count):
            if winner == count and disagreement(candidates[earlier].ellipse, x, y, a, b) < SAME_FISH:
                winner = earlier
        mass, left = 0.0, 0
        for cell in voters[:waiting]:
            if _agrees(ballots, cell, found.ellipse):
                mass += chances[cell]
                owner[cell] = winner
            else:
                voters[left] = cell
                left += 1
        waiting = min(left, waiting - 1)
        area = max(area_in_view(found.ellipse, rows, columns), 1.0)
        if winner < count:
            candidates[winner].mass += mass
        elif mass >= LEAST_MASS and mass >= LEAST_SUPPORT * area:
            found.mass = mass
            _set_doubt(found, doubt)
            count += 1
        else:
            for cell in range(len(owner)):
                if owner[cell] == count:
                    owner[cell] = NOBODY
    _apportion(candidates[:count], owners, chances.reshape(rows, columns))
    return candidates[:count]


@kernel
def as_candidates(fish: Doubles) -> Records:
    """From the rows of `Parted.fish`."""
    candidates = np.zeros(len(fish), CANDIDATE)
    for index in range(len(fish)):
        found = candidates[index]
        for axis in range(5):
            found.ellipse[axis] = fish[index, axis]
        found.support = fish[index, DOUBT + 1]
        _set_doubt(found, fish[index, DOUBT])
    return candidates


@kernel
def _set_doubt(found: Record, doubt: float) -> None:
    _, _, a, b, angle = found.ellipse
    found.doubt = doubt
    found.variance[X] = (POSITION_DOUBT * doubt * a) ** 2
    found.variance[Y] = (POSITION_DOUBT * doubt * (b + abs(angle) * a)) ** 2
    found.variance[A] = found.variance[B] = found.variance[ANGLE] = (SIZE_DOUBT * doubt) ** 2


@kernel
def _apportion(candidates: Records, owners: Owners, chances: Doubles) -> None:
    """Credit each candidate with its voters, except where a heavier candidate's ellipse explains them."""
    rows, columns = owners.shape
    explained, done = np.zeros((rows, columns), np.float32), np.zeros(len(candidates), np.bool_)
    for _ in range(len(candidates)):
        heaviest = NOBODY
        for index in range(len(candidates)):
            if not done[index] and (heaviest == NOBODY or candidates[index].mass > candidates[heaviest].mass):
                heaviest = index
        found, own = candidates[heaviest], 0.0
        done[heaviest] = True
        for y in range(rows):
            for x in range(columns):
                if owners[y, x] == heaviest:
                    own += float(chances[y, x]) * (EXPLAINED_SHARE if explained[y, x] else 1.0)
        found.support = min(1.0, own / max(area_in_view(found.ellipse, rows, columns), 1.0))
        cover(explained, found.ellipse, EXPLAINED_MARGIN, 1.0)


@kernel
def support_of(candidate: Record) -> float:
    """A clump of weed may fill an ellipse, but its cells cannot say where its middle is."""
    return float(candidate.support * min(1.0, PLAIN_DOUBT / candidate.doubt) ** DOUBT_POWER)


@kernel
def _agrees(ballots: Floats, cell: int, ellipse: Doubles) -> bool:
    gap = disagreement(ellipse, ballots[X, cell], ballots[Y, cell], ballots[A, cell], ballots[B, cell])
    return gap < AGREEMENT


@kernel
def _find_mode(ballots: Floats, voters: np.ndarray, weights: Doubles, ellipse: Doubles) -> float:
    """Shift from the surest vote to the mean of those that agree with it. Return their mean doubt."""
    surest = voters[0]
    for cell in voters:
        if weights[cell] > weights[surest]:
            surest = cell
    mean = np.empty(6)
    for axis in range(6):
        mean[axis] = ballots[axis, surest]
    for _ in range(2):
        sums, total = np.zeros(6), 0.0
        for cell in voters:
            if _agrees(ballots, cell, mean):
                total += float(weights[cell])
                for axis in range(6):
                    sums[axis] += weights[cell] * ballots[axis, cell]
        for axis in range(6 if total else 0):
            mean[axis] = sums[axis] / total
    for axis in range(5):
        ellipse[axis] = mean[axis]
    return float(mean[DOUBT])
