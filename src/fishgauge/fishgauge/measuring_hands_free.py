"""Wires up the sizer, which finds its own fish."""

from functools import partial

from fish_calibration.rig import Rig
from fish_pdm.chance import Chances
from fish_pdm.mass.models import MassModel
from fish_pdm.settings import SizeSettings
from fish_pdm.shape.model import ShapeModel
from fish_pdm.sizer.sizer import Sizer
from fish_runtime.pen.job import PenJob
from fish_runtime.store.pen_writer import PenWriter
from fishgauge.measuring_footage import Footage


class HandsFreeWork:
    def __init__(self, settings: SizeSettings, rig: Rig, shape: ShapeModel, mass: MassModel) -> None:
        self._settings, self._rig, self._sizer = settings, rig, partial(Sizer, settings, rig, shape, mass)
        self._sizer()  # a wrong method or detector should stop us before anything is written

    def do(self, footage: Footage, writer: PenWriter) -> None:
        stills, size = footage.source.stills, self._rig.left.size
        assert size
        chances = Chances(
            self._rig, self._settings.shortest_px(size[0]), self._settings.max_range_m, not stills
        )
        job = PenJob(lambda _: self._sizer(threads=footage.threads), chances)
        footage.recording.size(job, footage.events, stills)
