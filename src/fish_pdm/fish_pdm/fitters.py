"""The fitters that there are."""

from collections.abc import Callable

from fish_calibration.rig import Rig
from fish_core.plugins import Registry
from fish_pdm.fits import Fitter
from fish_pdm.settings import SizeSettings
from fish_pdm.shape.model import ShapeModel

FITTERS = Registry[Callable[[Rig, ShapeModel, SizeSettings], Fitter]](
    "fishgauge.fitters",
    {
        "default": "fish_pdm.default.fitter:DefaultFitter",
        "tillett2000": "fish_pdm.tillett.fitter:TillettFitter",
    },
)
