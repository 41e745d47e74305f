"""COCO: one file for all recordings, with boxes and, for a pen's fitted fish, keypoints."""

import json
import math
import shutil
import tempfile
from functools import partial
from itertools import count, groupby
from pathlib import Path
from typing import IO, Any

import numpy as np

from fish_core import landmarks
from fish_core.errors import StoreError
from fish_report.exports.job import ExportJob, Part
from fish_report.exports.sequences import Sequence, Sighted, sequences, sightings
from fish_report.exports.track_facts import UNNAMED
from fish_report.ledger import PenLedger
from fish_report.review.landmark_file import NAMES

SKELETON = [[number, number % landmarks.COUNT + 1] for number in range(1, landmarks.COUNT + 1)]


def parts(job: ExportJob) -> list[Part]:
    found = sequences(job)
    recorded = [each for each in found if each.source.size]
    if not recorded:
        raise StoreError(
            f"{job.ledger.folder}: holds only what a node saw live, and COCO needs the pictures. "
            "Export as viame or mot instead."
        )
    if len(recorded) < len(found):
        job.note("What a node saw live is left out, since COCO needs the pictures.")
    return [Part(job.ledger.site.name, partial(_write, job, recorded))]


def _write(job: ExportJob, recorded: list[Sequence], path: Path) -> None:
    """Images and annotations are streamed: a season's would not fit in memory."""
    categories: dict[str, int] = {}
    image_ids, annotation_ids = count(1), count(1)
    with path.open("w", encoding="ascii") as file, tempfile.TemporaryFile("w+", dir=path.parent) as later:
        file.write('{"images": [')
        for video_id, sequence in enumerate(recorded, 1):
            names, (width, height) = sequence.image_names(), sequence.source.size or (0, 0)
            for frame, fish in groupby(sightings(job, sequence), lambda each: each.frame):
                name = (
                    f"{sequence.source.name}/{names[frame]}" if names else f"{sequence.stem}/{frame:06}.jpg"
                )
                image = {"id": next(image_ids), "file_name": name, "width": width, "height": height}
                _append(file, image | {"video_id": video_id, "frame_index": frame})
                for each in fish:
                    category_id = categories.setdefault(each.track.label, len(categories) + 1)
                    ids = {"id": next(annotation_ids), "image_id": image["id"], "category_id": category_id}
                    _append(later, ids | _annotation(job, each, (width, height)))
        file.write('],\n"annotations": [')
        later.seek(0)
        shutil.copyfileobj(later, file)
        file.write("],\n" + json.dumps(_descriptions(job, recorded, categories)).removeprefix("{") + "\n")


def _append(file: IO[str], record: dict[str, Any]) -> None:
    file.write(("\n" if record["id"] == 1 else ",\n") + json.dumps(record, allow_nan=False))


def _annotation(job: ExportJob, sighted: Sighted, size: tuple[int, int]) -> dict[str, Any]:
    (left, top, right, bottom), track, outline = sighted.box, sighted.track, sighted.outline
    length = {} if math.isnan(track.length_mm) else {"length_mm": round(track.length_mm, 1)}
    annotation: dict[str, Any] = {
        "bbox": [round(each, 2) for each in (left, top, right - left, bottom - top)],
        "area": round((right - left) * (bottom - top), 2),
        "segmentation": [],
        "iscrowd": 0,
        "score": round(track.confidence, 3),
        "track_id": track.id,
        "attributes": {**track.attributes, **length},
    }
    if not isinstance(job.ledger, PenLedger):
        return annotation
    triples = np.zeros((landmarks.COUNT, 3))
    if outline is not None:
        is_seen = ((outline >= 0) & (outline < size)).all(axis=1)
        triples[is_seen, :2], triples[is_seen, 2] = outline[is_seen].round(2), 2
        if not np.isnan(outline).any():
            x, y = (polygon := np.clip(outline + 0.5, 0, size)).T
            annotation["segmentation"] = [polygon.round(2).ravel().tolist()]
            annotation["area"] = round(abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2, 2)
    keypoints = [value for x, y, seen in triples.tolist() for value in (x, y, int(seen))]
    return annotation | {"keypoints": keypoints, "num_keypoints": int(np.count_nonzero(triples[:, 2]))}


def _descriptions(job: ExportJob, recorded: list[Sequence], categories: dict[str, int]) -> dict[str, Any]:
    points = {"keypoints": NAMES, "skeleton": SKELETON} if isinstance(job.ledger, PenLedger) else {}
    return {
        "categories": [
            {"id": number, "name": name, "supercategory": UNNAMED, **points}
            for name, number in (categories or {UNNAMED: 1}).items()
        ],
        "videos": [{"id": number, "name": each.source.name} for number, each in enumerate(recorded, 1)],
        "info": {"description": f"Fish at {job.ledger.site.name}, found by fishgauge"},
        "licenses": [],
    }
