"""What sizing makes of its pairs. Metres and kilograms, in the left camera's optical frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from fish_core.arrays import Array
from fish_core.pairs import Pair


class Estimate(NamedTuple):
    value: float
    sd: float  # of this fish's own error, without what all fish share; NaN if the method gives none


@dataclass(frozen=True)
class Dimensions:
    """Of the fish laid straight."""

    fork_length: Estimate
    standard_length: Estimate
    body_depth: Estimate
    truss: Mapping[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class Glimpse:
    """Where a fish was best seen: its mid-body, in the raw left picture."""

    track_id: int
    frame: int
    time_ns: int
    x_px: float
    y_px: float


@dataclass(frozen=True, eq=False)
class Posture:
    """A fitted fish in one pair."""

    outline: Array  # (26, 3), as in `landmarks`
    pixels: Array  # (2, 26, 2): the outline as the left and the right camera see it
    position: Array  # (3,) halfway along the spine
    axes: Array  # (3, 3) a rotation whose columns point forward, to the fish's left, and to its back


@dataclass(frozen=True, eq=False)
class SizedFish:
    seen: Glimpse
    posture: Posture
    dimensions: Dimensions
    mass: Estimate
    views: int  # pairs that were fused
    calibration_error: float  # the relative standard deviation that the calibration adds to its length


@dataclass(frozen=True, eq=False)
class RefusedFish:
    """A fish that was seen and not measured."""

    seen: Glimpse
    reason: str  # one of a few fixed phrases, so that refusals can be tallied
    posture: Posture | None = None


class LiveFish(NamedTuple):
    """A fish in view, with what is known of it so far."""

    track_id: int
    ends_px: Array  # (2, 2): snout and fork in the left picture
    posture: Posture | None  # if it was fitted in this pair
    fork_length: float | None


@dataclass(frozen=True, eq=False)
class SizingStep:
    """The outcome of one pair. Each fish is reported once, sized or refused, when its track ends."""

    frame: int
    time_ns: int
    usable: bool
    live: tuple[LiveFish, ...] = ()
    fish: tuple[SizedFish, ...] = ()
    refusals: tuple[RefusedFish, ...] = ()
    # What is wrong with the rig or the water, as a name and one line for the operator.
    troubles: Mapping[str, str] = field(default_factory=dict)


class SizingPipeline(Protocol):
    """Follows one unbroken run of pairs. After a break, make another."""

    def step(self, pair: Pair) -> list[SizingStep]:
        """One SizingStep a pair, in order."""

    def finish(self) -> list[SizingStep]:
        """A last one, which repeats the last pair's time and ends every track."""
