"""A recording's fish, frame by frame, as the formats for tracks want them."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.errors import SettingsError, SourceError
from fish_core.tracks import POINT
from fish_report.exports.boxes import visible_boxes
from fish_report.exports.job import ExportJob
from fish_report.exports.text import file_stem
from fish_report.exports.track_facts import TrackFacts, facts_of, is_left_out
from fish_report.ledger import PenLedger, SourceRow
from fish_runtime.store.sighting_rows import WholeTrack, stints, whole_tracks

MARKER_PX = 24.0  # the side of the box of an added fish whose size is not known
USUAL_DEPTH = 0.25  # over the length, where only a snout and a fork were followed
WITH_FINS = 1.2  # over the depth of the trunk, on labelled footage
SMALLEST_PX = 0.1


class Sighted(NamedTuple):
    frame: int
    time_ns: int
    track: TrackFacts
    box: list[float]  # left, top, right and bottom, from the picture's corner
    outline: Array | None  # the landmarks, where a pen's fish was fitted. NaN for any that are not known


@dataclass(frozen=True)
class Sequence:
    """A recording, or what a node saw between one start and the next."""

    stem: str  # for its file; no two are alike
    source: SourceRow
    run_id: int | None = None
    span_ns: tuple[float, float] = (-math.inf, math.inf)

    def image_names(self) -> list[str]:
        """Of each frame, if this is a folder of images that still holds as many as were read."""
        path = Path(self.source.path)
        if self.source.is_live or path.is_file():
            return []
        from fish_camera.stereo.opening import images_in  # slow to load

        with suppress(SourceError):
            if (images := images_in(path / "*" if path.is_dir() else path)) is not None:
                return list(images.names) if len(images.names) == self.source.frames else []
        return []


def sequences(job: ExportJob) -> list[Sequence]:
    found, stems = [], _stems(job.ledger.sources)
    for source in _chosen_sources(job):
        runs = stints(job.db, source.id) if source.is_live else []
        if len(runs) < 2:
            found.append(Sequence(stems[source.id], source))
            continue
        edges = [-math.inf, *(each.start_ns for each in runs[1:]), math.inf]
        for at, run in enumerate(runs):
            stem = f"{stems[source.id]}-run{run.run_id}"
            found.append(Sequence(stem, source, run.run_id, (edges[at], edges[at + 1])))
    return found


def sightings(job: ExportJob, sequence: Sequence) -> Iterator[Sighted]:
    """In the order of frames, and then of tracks."""
    shown = list(_tracks(job, sequence))
    if not shown:
        return
    points = np.concatenate([_as_drawn(job, track.points) for track, _ in shown])
    owners = np.repeat(np.arange(len(shown)), [len(track.points) for track, _ in shown])
    points["half_depth"] = np.where(
        np.isnan(points["half_depth"]), USUAL_DEPTH * points["half_length"], points["half_depth"]
    )
    for name, unknown in (("half_length", MARKER_PX / 2), ("half_depth", MARKER_PX / 2), ("angle", 0)):
        points[name] = np.nan_to_num(points[name], nan=unknown)
    size = sequence.source.size or (math.inf, math.inf)
    boxes, frames = visible_boxes(points, size), points["frame"]
    for at in np.lexsort((owners, frames)).tolist():
        facts, frame = shown[owners[at]][1], frames.item(at)
        outline, box = facts.outlines.get(frame), boxes[at].tolist()
        if outline is not None:
            known = (
                np.vstack([outline, np.reshape(box, (2, 2)) - 0.5]) if np.isnan(outline).any() else outline
            )
            corners = np.array([np.nanmin(known, axis=0), np.nanmax(known, axis=0)]) + 0.5
            box = np.clip(corners, 0, size).ravel().tolist()
        if box[2] - box[0] >= SMALLEST_PX and box[3] - box[1] >= SMALLEST_PX:
            yield Sighted(frame, points["time_ns"].item(at), facts, box, outline)


def _as_drawn(job: ExportJob, points: NDArray[np.void]) -> NDArray[np.void]:
    """As `POINT`. The counter's own ellipse is the trunk's, while people's boxes take in the fins."""
    plain = points[list(POINT.names or ())].astype(POINT)
    if points.dtype == POINT and not isinstance(job.ledger, PenLedger):
        plain["half_depth"] *= WITH_FINS
    return plain


def _tracks(job: ExportJob, sequence: Sequence) -> Iterator[tuple[WholeTrack, TrackFacts]]:
    """A fish that only a reviewer found is a track of one frame, numbered after the machine's."""
    ledger, source_id, last_id = job.ledger, sequence.source.id, 0
    for track in whole_tracks(job.db, source_id, sequence.run_id):
        index, last_id = ledger.index_of(*track.judged_in or (source_id, track.track_id)), track.track_id
        row = None if index is None else ledger.rows[index]
        if not is_left_out(job, track, row):
            yield track, facts_of(job, track, row)
    for row in ledger.added():
        is_here = row["source_id"] == source_id and bisect_right(sequence.span_ns, int(row["time_ns"])) == 1
        if (
            is_here
            and row["track_id"] < 0
            and not is_left_out(job, track := _one_frame(row, last_id + 1), row)
        ):
            job.note(
                "A fish that only a reviewer found has one box, which marks its place and not its outline."
            )
            last_id += 1
            yield track, facts_of(job, track, row)


def _one_frame(row: np.void, track_id: int) -> WholeTrack:
    place = row["frame"], row["time_ns"], row["x_px"], row["y_px"]
    points = np.array([(*place, *[np.nan] * (len(POINT.descr) - len(place)))], POINT)
    return WholeTrack(track_id, points, points[:0], None, False)


def _chosen_sources(job: ExportJob) -> list[SourceRow]:
    sources, wanted = list(job.ledger.sources.values()), job.settings.source
    if wanted is None:
        return sources
    typed = PurePosixPath(wanted.replace("\\", "/"))
    exact = [each for each in sources if wanted == each.path or str(typed) == each.name]
    if found := exact or [each for each in sources if PurePosixPath(each.name).name == typed.name]:
        return found
    nearest = get_close_matches(wanted, [each.name for each in sources], n=3, cutoff=0)
    raise SettingsError(
        f"{job.ledger.folder}: holds no recording {wanted!r}. Did you mean {' or '.join(nearest)}?"
    )


def _stems(sources: dict[int, SourceRow]) -> dict[int, str]:
    plain = {
        each.id: file_stem(each.name.removesuffix(PurePosixPath(each.name).suffix))
        for each in sources.values()
    }
    uses = Counter(stem.casefold() for stem in plain.values())
    return {key: stem if uses[stem.casefold()] == 1 else f"{stem}-{key}" for key, stem in plain.items()}
