"""The default solver: a robust joint adjustment of the cameras, the rig and the boards."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fish_calibration.calibration import Calibration
from fish_calibration.camera import MODELS, Size
from fish_calibration.solve_settings import SolveSettings
from fish_calibration.solvers.adjustment import Fit, adjust
from fish_calibration.solvers.choice import MIN_VIEWS, grown, held_out_px, simplest_good
from fish_calibration.solvers.estimate import with_board_modes
from fish_calibration.solvers.models import Model, recast
from fish_calibration.solvers.outcome import is_sound, outcome
from fish_calibration.solvers.screening import dropped_corners, good_corners, rough_fit, without_bad_views
from fish_calibration.solvers.sightings import Log, Sightings, gather
from fish_calibration.solvers.starting import first_guess, right_handed
from fish_calibration.solvers.uncertainty import scatter
from fish_calibration.views import View

_ANY_LENS = Model("fisheye").plus("aspect")
_RIVAL_WITHIN = 1.1  # a model whose held-out error is within this factor of the chosen one's could be right


def solve(views: Sequence[View], sizes: Sequence[Size], settings: SolveSettings) -> Calibration:
    log = Log()
    sightings = right_handed(gather(views, sizes, log), log)
    if sightings.flat.all() and (count := len(sightings.views)) < MIN_VIEWS:
        raise sightings.refusal(
            f"A flat board needs at least {MIN_VIEWS} usable views, and there are {count}"
        )
    rough = rough_fit(sightings, _ANY_LENS, partial(first_guess, settings=settings), log)
    rough = without_bad_views(rough, log)
    start = with_board_modes(rough.estimate, rough.sightings)

    good = good_corners(rough)
    ladders = [
        grown(adjust(good, Model(each), recast(start, each, settings))) for each in _families(settings)
    ]
    tops = [ladder[-1] for ladder in ladders]
    chosen = simplest_good([fit for fit in tops if is_sound(fit)] or tops)
    fit = _screened_anew(rough.sightings, chosen)
    log.dropped += dropped_corners(rough.sightings, fit)

    calibration = outcome(fit, scatter(fit, fit.model.richest(start)), _rivals(chosen, tops), settings, log)
    tried = [each for ladder in ladders for each in ladder if len(good.views) >= MIN_VIEWS]
    return replace(calibration, held_out_px={each.model.name: held_out_px(each) for each in tried})


def _families(settings: SolveSettings) -> Sequence[str]:
    if settings.model != "auto":
        return [settings.model]
    return [each for each in MODELS if each != "flat_port" or settings.water != "air"]


def _screened_anew(sightings: Sightings, fit: Fit) -> Fit:
    """The rough model took some good corners for bad, and hid some bad ones."""
    for _ in range(3):
        good = good_corners(Fit(sightings, fit.model, fit.estimate))
        if (good.seen == fit.sightings.seen).all():
            break
        fit = adjust(good, fit.model, fit.estimate)
    return fit


def _rivals(chosen: Fit, tops: Sequence[Fit]) -> list[Fit]:
    """Each family with all its terms, if the views do not rule it out."""
    if len(chosen.sightings.sizes) == 1 or len(chosen.sightings.views) < MIN_VIEWS:
        return []
    bound = _RIVAL_WITHIN * held_out_px(chosen)
    close = [fit for fit in tops if held_out_px(fit) <= bound]
    return [adjust(fit.sightings, fit.model.richest(fit.estimate), fit.estimate) for fit in close]
