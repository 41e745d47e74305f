"""MOTChallenge: a file for each sequence. Frames and pixels count from 1."""

from functools import partial
from pathlib import Path

import numpy as np

from fish_report.exports.job import ExportJob, Part
from fish_report.exports.lines import decimal, joined, texts, whole
from fish_report.exports.sequences import Sequence, sequences
from fish_report.exports.sightings import sightings


def parts(job: ExportJob) -> list[Part]:
    return [Part(each.stem, partial(_write, job, each)) for each in sequences(job)]


def _write(job: ExportJob, sequence: Sequence, path: Path) -> None:
    with path.open("wb") as file:
        for frames, _, boxes, owners, tracks, _ in sightings(job, sequence):
            ids = texts(f",{each.id}," for each in tracks)[owners]
            places = decimal(np.hstack([boxes[:, :2] + 1, boxes[:, 2:] - boxes[:, :2]]), 2)
            ends = texts(f",{each.confidence:.3f},-1,-1,-1\n" for each in tracks)[owners]
            file.write(joined(*whole(frames + 1), ids, *places, ends))
        if not file.tell():  # evaluators cannot read a comment
            job.note("A recording with no tracks has an empty file. For --detections, export viame instead.")
