"""Which mass model weighs the fish, and how one is fitted. Imports stay light."""

from dataclasses import dataclass
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class MassSettings(Settings):
    mass_model: str = setting(
        "salmon",
        help="Turns sizes into weights: a file from `fishgauge fit-mass`, "
        "or salmon, salmon-length, bull-trout or lake-trout.",
    )


@dataclass(frozen=True, kw_only=True)
class FitMassSettings(Settings):
    form: Literal["auto", "length", "depth", "truss"] = setting(
        "auto",
        help="What the weight is to follow from. With auto, the simplest form that no other clearly beats.",
    )
    stock_error_percent: float = setting(
        2.5,
        unit="%",
        within=(0, 50),
        help="How much a pen's condition may differ from the sample's, as a standard deviation. "
        "The default is twice that among 12 pens of one salmon stock.",
    )
