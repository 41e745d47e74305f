"""A few of the latest day's fits, from the lightest fish to the heaviest."""

from collections.abc import Iterator
from contextlib import closing

import cv2
import numpy as np

from fish_core.arrays import Array
from fish_core.errors import FishgaugeError
from fish_core.frames import NS_PER_S
from fish_core.wording import clock
from fish_report.clips import Clips
from fish_report.page import Picture, Section
from fish_report.pen import words
from fish_report.pen.standing import Standing
from fish_runtime.media.pen import SIZED, draw_outline, framing
from fish_runtime.media.thumbnails import CROP_SIZE

PICTURES = 4  # each costs a seek in the footage, at the end of every `measure`
_ANY_SIZE = (100_000, 100_000)
_WATER = (58, 44, 28)


def gallery_section(standing: Standing) -> Section:
    fish = standing.lead.fish[~standing.lead.fish["by_hand"]]
    order = np.lexsort((fish["fork_length"], np.nan_to_num(fish["mass"])))
    chosen = fish[order[np.linspace(0, len(fish) - 1, min(PICTURES, len(fish))).round().astype(int)]]
    with closing(Clips(standing.folder)) as clips:
        pictures = [picture for each in chosen for picture in _picture(standing, clips, each)]
    said = (
        "From the lightest fish to the heaviest, since a bad fit is likeliest at the extremes. "
        "Each outline should follow the body from the snout to the fork of the tail."
    )
    return Section("Fits", [said, pictures] if pictures else [])


def _picture(standing: Standing, clips: Clips, fish: np.void) -> Iterator[Picture]:
    source, track_id = standing.pen.ledger.sources[int(fish["source_id"])], int(fish["track_id"])
    time_ns = int(fish["time_ns"])
    weight = f", {words.grams(1000 * fish['mass'])} g" if fish["mass"] > 0 else ""
    weight += " uncorrected" * bool(weight and standing.correction)
    when = words.moment(time_ns, standing.site.zone) if source.is_live else f"{clock(time_ns / NS_PER_S)} in"
    caption = f"{1000 * fish['fork_length']:.0f} mm{weight}. Fish {track_id} of {source.name}, {when}."
    try:
        yield Picture(clips.thumbnail(source.id, track_id), caption)
    except FishgaugeError:
        outlines = standing.pen.store.outlines(source.id, track_id)
        for pixels in outlines["pixels"][outlines["frame"] == fish["frame"]][:1]:
            yield Picture(_outline_alone(pixels[0].astype(float)), f"{caption} No footage found.")


def _outline_alone(pixels: Array) -> bytes:
    picture = np.full((*CROP_SIZE[::-1], 3), _WATER, np.uint8)
    if np.isfinite(pixels).all(axis=1).any():
        scale, shift = framing(pixels, _ANY_SIZE, CROP_SIZE)
        draw_outline(picture, scale * pixels + shift, SIZED)
    return cv2.imencode(".jpg", picture)[1].tobytes()
