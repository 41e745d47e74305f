"""VIAME's CSV, which DIVE opens too: a file for each sequence. Lengths are in millimetres."""

from functools import cache, partial
from pathlib import Path

from fish_core import landmarks
from fish_report.exports.job import ExportJob, Part
from fish_report.exports.sequences import Sequence, Sighted, sequences, sightings
from fish_report.exports.text import bare_cell, number_cell
from fish_report.exports.track_facts import UNNAMED

HEADER = (
    "# 1: track id,2: time or image,3: frame,4: left,5: top,6: right,7: bottom,8: confidence,"
    "9: length in mm (-1 if none),10 on: species and score; keypoints; attributes\n"
)
_ENDS = {"head": landmarks.SNOUT, "tail": landmarks.FORK}


def parts(job: ExportJob) -> list[Part]:
    return [Part(each.stem, partial(_write, job, each)) for each in sequences(job)]


def _write(job: ExportJob, sequence: Sequence, path: Path) -> None:
    names = sequence.image_names()
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(HEADER)
        for each in sightings(job, sequence):
            if sequence.source.is_live:
                picture = job.ledger.clocks.text(sequence.source.id, each.time_ns) or ""
            else:
                picture = bare_cell(names[each.frame], ",") if names else _video_time(each.time_ns)
            file.write(",".join(_cells(each, picture)) + "\n")


def _cells(sighted: Sighted, picture: str) -> list[str]:
    track, (length, score) = (
        sighted.track,
        (number_cell(sighted.track.length_mm, 1), sighted.track.confidence),
    )
    cells = [str(track.id), picture, str(sighted.frame), *(f"{edge:.1f}" for edge in sighted.box)]
    cells += [f"{score:.3f}", length or "-1", _label(track.label), f"{score:.3f}"]
    if sighted.outline is not None:
        cells += ["(kp) {} {:.1f} {:.1f}".format(end, *sighted.outline[at]) for end, at in _ENDS.items()]
    if length:
        cells.append(f"(atr) length {length}")
    return cells + [f"(trk-atr) {name} {value}" for name, value in track.attributes.items()]


@cache
def _label(species: str) -> str:
    """A cell that opens with a bracket would be read as a keypoint or an attribute."""
    return bare_cell(species, ",()") or UNNAMED


def _video_time(time_ns: int) -> str:
    seconds, microseconds = divmod((time_ns + 500) // 1000, 1_000_000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{microseconds:06}"
