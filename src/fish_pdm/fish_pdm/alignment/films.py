"""Tells a film's frames from unrelated stills, when images come with no frame rate."""

import math
from contextlib import closing

import numpy as np

from fish_calibration.rig import Rig
from fish_camera.stereo import Recordings
from fish_pdm.alignment.fitting import Line
from fish_pdm.alignment.matching import CELLS, match_burst
from fish_pdm.alignment.rectifying import Rectifier
from fish_pdm.alignment.sampling import Reel, Sampler

FEWEST_BURSTS, MOST_BURSTS = 3, 8
FOLLOWED = 25  # moving corners in a burst. Chance gives unrelated pictures of a shoal about 10


def is_film(images: Recordings, rig: Rig) -> bool:
    """Whether none is missing from their numbers, and in most of them things move on from the last."""
    with closing(Reel(images, 0)) as left, closing(Reel(images, 1)) as right:
        if left.end_s > 1.05 * images.survey().frames * left.period_s:
            return False
        sampler = Sampler((left, right), Rectifier(rig, CELLS))
        places, _ = sampler.places(Line(), MOST_BURSTS, math.inf)
        moving = [match_burst(sampler.rectifier, views).moving for views in sampler.frames(places, Line())]
    return len(moving) >= FEWEST_BURSTS and bool(np.percentile(moving, 25) >= FOLLOWED)
