"""What a user can set about finding and fitting fish."""

from dataclasses import dataclass

from fish_core.settings import setting
from fish_pdm.tillett.settings import TillettSettings

_WIDTHS_PER_SHORTEST = 13


@dataclass(frozen=True, kw_only=True)
class SizeSettings(TillettSettings):
    method: str = setting("default", help="The fitter: default, or tillett2000, which needs --starts.")
    shape: str = setting("salmonid", help="The shape model: salmonid, or a file from train-shape.")
    detector: str = setting("default", help="A plugin's name, or a YOLO-style ONNX file.")
    min_length_px: float | None = setting(
        None,
        unit="px",
        within=(30, 2000),
        help="Fish that look shorter are not sought. By default a thirteenth of the picture's width.",
    )
    max_range_m: float = setting(8.0, unit="m", within=(0.2, 50), help="Fish farther away are refused.")
    max_yaw_deg: float = setting(
        45.0, unit="degrees", within=(5, 70), help="Fish turned farther from side-on are refused."
    )
    max_error_percent: float | None = setting(
        None,
        unit="%",
        within=(0.5, 20),
        help="Fish whose length has a larger standard error are refused. By default 5 for clicked fish, and "
        "2 hands-free, where there are plenty more.",
    )
    rig_pitch_deg: float = setting(
        0.0, unit="degrees", within=(-70, 70), help="How far the rig looks above level. Fish swim upright."
    )

    def shortest_px(self, picture_width: int) -> float:
        return self.min_length_px or max(picture_width / _WIDTHS_PER_SHORTEST, 30)

    def max_error(self, clicked: bool) -> float:
        return (self.max_error_percent or (5 if clicked else 2)) / 100
