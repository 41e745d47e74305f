"""The formats that a rig can be written in."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fish_calibration.formats import approximation, camera_info, opencv, viame
from fish_calibration.rig import SIDES, Rig
from fish_core.errors import SettingsError
from fish_runtime.outputs import replacing


class Export(NamedTuple):
    lenses: approximation.Lenses
    paths: Callable[[Path], list[Path]]  # from the user's --out
    write: Callable[[Rig, list[Path]], None]


def _one_file(*suffixes: str) -> Callable[[Path], list[Path]]:
    def paths(out: Path) -> list[Path]:
        if out.suffix not in suffixes:
            raise SettingsError(
                f"{out}: this format is one file. Give --out a name that ends in {' or '.join(suffixes)}."
            )
        return [out]

    return paths


def _pair_in(out: Path) -> list[Path]:
    if out.suffix.lower() in (".yaml", ".yml"):
        raise SettingsError(f"{out}: ROS takes a file for each camera. Give --out a folder.")
    return [out / f"{side}.yaml" for side in SIDES]


def _write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def _write_ros(rig: Rig, paths: list[Path]) -> None:
    for side, info, path in zip(SIDES, camera_info.infos_of(rig), paths, strict=True):
        info.write(path, side)


EXPORTS = {
    "ros": Export(approximation.ROS, _pair_in, _write_ros),
    "opencv": Export(
        approximation.OPENCV,
        _one_file(".yml", ".yaml", ".xml"),
        lambda rig, paths: _write_text(opencv.text_of(rig, paths[0].suffix), paths[0]),
    ),
    "viame": Export(
        approximation.VIAME, _one_file(".json"), lambda rig, paths: _write_text(viame.text_of(rig), paths[0])
    ),
}
