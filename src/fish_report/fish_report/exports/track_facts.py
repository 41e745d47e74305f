"""What is said of a whole track, once reviews are applied."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fish_core import landmarks
from fish_core.arrays import Array
from fish_report.exports.job import ExportJob
from fish_report.exports.text import number_cell
from fish_report.ledger import DIRECTIONS, REJECTED, STATES, UNREVIEWED, PenLedger
from fish_runtime.pen.trails import OUTLINE
from fish_runtime.store.sighting_rows import WholeTrack

UNNAMED = "fish"


class TrackFacts(NamedTuple):
    id: int
    label: str
    confidence: float
    length_mm: float  # NaN if it is not known
    attributes: Mapping[str, str | float]
    outlines: Mapping[int, Array]  # by frame, in the left picture


def is_left_out(job: ExportJob, track: WholeTrack, row: np.void | None) -> bool:
    if row is not None and (state := int(row["state"])) != UNREVIEWED:
        return state == REJECTED
    return track.reason is not None and not job.settings.set_aside


def facts_of(job: ExportJob, track: WholeTrack, row: np.void | None, support: float) -> TrackFacts:
    """`support` is the mean of its points'."""
    state = UNREVIEWED if row is None else int(row["state"])
    outcome = "set_aside" if track.reason else "unfinished" if track.is_open else "no_passage"
    confidence, length_m, outlines = support, math.nan, {}
    attributes: dict[str, str | float] = {}
    if row is not None and isinstance(job.ledger, PenLedger):
        outcome, length_m = "sized", float(row["fork_length"])
        if mass_g := number_cell(1000 * row["mass"], 1):
            attributes["mass_g"] = float(mass_g)
        outlines = _outlines(job.ledger, track, row)
    elif row is not None:
        outcome = DIRECTIONS.get(int(row["direction"]), outcome)
        length_m = float(row["length_px"] * row["metres_per_px"])
        confidence = confidence if math.isnan(row["confidence"]) else float(row["confidence"])
    if track.judged_in:
        outcome = "joined"  # so that its passage is in one file only
    label = job.species_of(0 if row is None else row["species"]) or UNNAMED
    confidence = 1.0 if state != UNREVIEWED or math.isnan(confidence) else confidence
    attributes = {"outcome": outcome, "review": STATES[state], **attributes}
    return TrackFacts(track.track_id, label, confidence, 1000 * length_m, attributes, outlines)


def _outlines(ledger: PenLedger, track: WholeTrack, row: np.void) -> dict[int, Array]:
    """A reviewer's clicks take the place of the fit."""
    outlines = {}
    if (measure := ledger.hand_measure(row)) is None:
        fits = np.frombuffer(track.outlines, OUTLINE)
        outlines = dict(zip(fits["frame"].tolist(), fits["pixels"][:, 0].astype(float), strict=True))
    elif clicks := measure.details.get("clicks"):
        outlines[measure.frame] = np.full((landmarks.COUNT, 2), np.nan)
        outlines[measure.frame][landmarks.ENDS] = clicks[0][:2]
    for edit in (each.edit for each in ledger.edits_of(row["source_id"], row["track_id"])):
        if edit.action == "landmarks" and len(edit.details.get("left", ())) == landmarks.COUNT:
            outlines[edit.frame] = np.array(edit.details["left"], float)
    return outlines
