"""Saves every clip and thumbnail of a results folder, under names that people can read."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path, PurePath
from typing import NamedTuple

from fish_core.errors import SourceError
from fish_core.frames import NS_PER_S
from fish_core.wording import clock
from fish_report.clips import Clips
from fish_runtime.media import CLIP_SUFFIX, PICTURE_SUFFIX
from fish_runtime.media.subjects import Subject
from fish_runtime.outputs import replacing
from fish_runtime.store.clip_rows import Origin, tracks_with_results
from fish_runtime.store.reader import Reader, snapshot


class SavedClips(NamedTuple):
    saved: int  # fish whose clip and thumbnail are now in the folder
    problems: list[str]  # a line for each source that lacks some


def save_clips(folder: Path, out: Path, footage: Sequence[Path] = (), set_aside: bool = False) -> SavedClips:
    """Of each passage or measured fish. No file is overwritten, so running it again finishes the job."""
    with snapshot(folder) as db:
        sources = [source.id for _, source in Reader(db).named_sources()]
    saved, problems = 0, []
    with closing(Clips(folder, footage)) as clips:
        for source_id in sources:
            with snapshot(folder) as db:
                track_ids = tracks_with_results(db, source_id, set_aside)
            causes = _save_source(clips, source_id, track_ids, Path(out))
            saved += len(track_ids) - len(causes)
            if causes:
                problems.append(f"{causes[0]} Of its {len(track_ids)} clips, {len(causes)} are missing.")
    return SavedClips(saved, problems)


def _save_source(clips: Clips, source_id: int, track_ids: list[int], out: Path) -> list[str]:
    """Why each that failed did. The clips, and then the thumbnails, take one pass through the footage."""
    work, causes = [], dict[int, str]()
    for track_id in track_ids:
        origin, subject = clips.subject(source_id, track_id)
        stem = _stem(origin, subject)
        work.append((False, subject.span_ns[0], track_id, stem + CLIP_SUFFIX))
        work.append((True, subject.moment_ns, track_id, stem + PICTURE_SUFFIX))
    for is_thumbnail, _, track_id, name in sorted(work):
        if track_id in causes or (out / name).exists():
            continue
        try:
            content = (clips.thumbnail if is_thumbnail else clips.mp4)(source_id, track_id)
        except SourceError as error:
            causes[track_id] = str(error)
            continue
        with replacing(out / name) as draft:
            draft.write_bytes(content)
    return list(causes.values())


def _stem(origin: Origin, subject: Subject) -> str:
    if origin.is_live:
        return f"{subject.live_names()[0].removesuffix(CLIP_SUFFIX)}-{subject.outcome}"
    name = PurePath(origin.path.replace("\\", "/")).stem[:60]  # the results may be from Windows
    hours, minutes, seconds = clock(max(0, subject.moment_ns) / NS_PER_S).split(":")
    when = f"{hours}h{minutes}m{seconds}s"
    return f"{name}-{origin.fingerprint[:6]}-{when}-track{subject.track.track_id}-{subject.outcome}"
