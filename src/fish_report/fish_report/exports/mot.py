"""MOTChallenge: a file for each sequence. Frames and pixels count from 1."""

from functools import partial
from pathlib import Path

from fish_report.exports.job import ExportJob, Part
from fish_report.exports.sequences import Sequence, sequences, sightings


def parts(job: ExportJob) -> list[Part]:
    return [Part(each.stem, partial(_write, job, each)) for each in sequences(job)]


def _write(job: ExportJob, sequence: Sequence, path: Path) -> None:
    with path.open("w", encoding="ascii", newline="") as file:
        for frame, _, track, (left, top, right, bottom), _ in sightings(job, sequence):
            box = f"{left + 1:.2f},{top + 1:.2f},{right - left:.2f},{bottom - top:.2f}"
            file.write(f"{frame + 1},{track.id},{box},{track.confidence:.3f},-1,-1,-1\n")
        if not file.tell():  # evaluators cannot read a comment
            job.note("A recording with no tracks has an empty file. For --detections, export viame instead.")
