"""Wires up the sizer, which finds its own fish."""

from functools import partial

from fish_calibration.rig import Rig
from fish_core.frames import NS_PER_S
from fish_pdm.chance import Chances
from fish_pdm.mass.models import MassModel
from fish_pdm.settings import SizeSettings
from fish_pdm.shape.model import ShapeModel
from fish_pdm.sizer.sizer import Sizer
from fish_runtime.pen.job import PenJob
from fish_runtime.store.pen_writer import PenWriter
from fishgauge.measuring_footage import Footage

LEAST_FPS = 1.5
STILLS = (
    "its images were taken as unrelated stills, so a fish in two counts twice, and the cameras' timing is "
    "unchecked. If they are a film's frames, give --fps."
)
SLOW = "has too few frames a second to follow fish by, so some may count twice. Record at 7 or more."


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
        survey = footage.recording.survey
        if stills and survey.frames > 1:
            footage.recording.cautions["repeats"] = STILLS
        elif not stills and survey.frames * NS_PER_S < LEAST_FPS * (survey.duration_ns or 0):
            footage.recording.cautions["repeats"] = SLOW
        job = PenJob(lambda _: self._sizer(threads=footage.threads), chances)
        footage.recording.size(job, footage.events, stills)
