"""Keeps how a measured recording was paired, and opens it again in the same way."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fish_camera.stereo.opening import open_stereo
from fish_camera.stereo.recordings import Recordings
from fish_camera.stereo.source import StereoSource
from fish_camera.stereo.takes import Take
from fish_camera.stereo_settings import StereoSettings


def pairing_of(take: Take, settings: StereoSettings, aligned: StereoSource) -> dict[str, Any]:
    """For `reopen_stereo`, as plain values."""
    if isinstance(aligned, Recordings):
        found = aligned.settings
        settings = replace(settings, offset_ms=found.offset_ms, drift_ppm=found.drift_ppm)
    inputs = [str(Path(each).absolute()) for each in take if each is not None]
    return {"inputs": inputs, "settings": asdict(settings)}


def reopen_stereo(
    setup: Mapping[str, Any], moved: Callable[[Path], Path] = lambda path: path
) -> StereoSource | None:
    """The pairs that a stored recording was measured in. None if its setup does not say."""
    if not (pairing := setup.get("pairing")):
        return None
    left, *right = (moved(Path(each)) for each in pairing["inputs"])
    return open_stereo(left, next(iter(right), None), StereoSettings(**pairing["settings"]))
