"""Which mass model weighs the fish."""

from dataclasses import dataclass

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class MassSettings(Settings):
    mass_model: str = setting(
        "salmon",
        help="Turns sizes into weights: a file from `fishgauge fit-mass`, "
        "or salmon, salmon-depth, bull-trout or lake-trout.",
    )
