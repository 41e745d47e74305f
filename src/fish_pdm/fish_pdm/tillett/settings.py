"""What the paper's method must be told of the stock, since its model was trained on the fish it measured."""

from dataclasses import dataclass
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class TillettSettings(Settings):
    tillett_length_m: float | None = setting(
        None,
        unit="m",
        within=(0.02, 3),
        help="tillett2000: the stock's mean fork length, at which fits start. By default, the shape model's.",
    )
    tillett_heading: Literal["either", "left", "right"] = setting(
        "either",
        help="tillett2000: which way the fish swim in the left picture. With either, both are tried.",
    )
