"""Finds the very footage that results were made from, where it was or where it has been moved to."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

from fish_camera import find_sources
from fish_camera.images import ImageFolder
from fish_camera.stereo import StereoSource
from fish_camera.stereo.archives import reopen_stereo
from fish_camera.stereo_settings import StereoSettings
from fish_camera.video import VideoFile
from fish_core.errors import FishgaugeError, SourceError
from fish_core.fingerprints import digest
from fish_core.settings import declarations
from fish_core.sources import Source
from fish_runtime.store.clip_rows import Origin

LOOK_AGAIN_S = 10  # a long search that failed is not repeated for each of a recording's fish


class Finder:
    """Footage is known by its fingerprint, so a file that has only the name is never shown."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = [Path(folder) for folder in folders]
        self._fingerprints: dict[Path, str] = {}
        self._missed_s: dict[str, float] = {}

    def single(self, origin: Origin, seen_at: Sequence[Path] = ()) -> Source:
        for (place,) in chain(([each] for each in seen_at), self._places(origin, [Path(origin.path)])):
            for source in _cameras_at(place, origin.assumed_fps):
                with suppress(SourceError):
                    if source.fingerprint() == origin.fingerprint:
                        return source
        raise self._gone(origin, [origin.path])

    def stereo(self, origin: Origin) -> StereoSource:
        pairing = origin.setup.get("pairing") or _pairing_in_format_2(origin)
        for places in self._places(origin, list(map(Path, pairing["inputs"]))):
            with suppress(FishgaugeError):
                source = reopen_stereo({"pairing": {**pairing, "inputs": places}})
                if source and source.fingerprint() == origin.fingerprint:
                    return source
        raise self._gone(origin, pairing["inputs"])

    def _places(self, origin: Origin, were: list[Path]) -> Iterator[Sequence[Path]]:
        """Where the inputs may be, the quickest to try first."""
        yield were
        if time.monotonic() < self._missed_s.get(origin.fingerprint, -LOOK_AGAIN_S) + LOOK_AGAIN_S:
            return
        for folder, depth in product(self._folders, range(1, min(len(path.parts) for path in were))):
            yield [folder.joinpath(*path.parts[-depth:]) for path in were]
        if len(were) == 1:  # it may have been renamed
            for source in self._elsewhere:
                may_be_it = origin.is_pen or not isinstance(source, VideoFile)
                if may_be_it or self._fingerprint(source) == origin.fingerprint:
                    yield [source.path]
        if origin.is_pen:
            mirrored = Path(str(were[0]).replace("left", "right"))
            beside = [] if "pairing" in origin.setup else [were[0].parent, mirrored]
            pool = [*find_sources([*were, *beside]).sources, *self._elsewhere]
            prints = {self._fingerprint(source).encode(): source.path for source in pool}
            for both in product(prints, repeat=2):
                if digest(both) == origin.fingerprint:
                    yield [prints[each] for each in both]
        self._missed_s[origin.fingerprint] = time.monotonic()

    def _fingerprint(self, source: Source) -> str:
        if source.path not in self._fingerprints:
            with suppress(SourceError):
                self._fingerprints[source.path] = source.fingerprint()
        return self._fingerprints.get(source.path, "")

    @cached_property
    def _elsewhere(self) -> list[Source]:
        return find_sources(self._folders).sources

    def _gone(self, origin: Origin, inputs: Sequence[str]) -> SourceError:
        if missing := [each for each in inputs if not Path(each).exists()]:
            cause = f"{missing[0]}: is gone"
        else:
            partner = ", or its partner is gone" * (origin.is_pen and "pairing" not in origin.setup)
            cause = f"{' or '.join(inputs)}: is no longer the footage that these results are of{partner}"
        where = " and is in no folder given" * bool(self._folders and missing)
        return SourceError(f"{cause}{where}. Give the folder that holds the original with --footage.")


def _cameras_at(path: Path, fps: float | None) -> Iterator[Source]:
    """A bag's fingerprint tells which of its topics was counted."""
    for source in find_sources([path], fps).sources:
        if isinstance(source, VideoFile | ImageFolder):
            yield source
            continue
        from fish_camera.bags.layout import camera_topics  # its libraries are slow to load

        with suppress(SourceError, OSError):
            for topic in camera_topics(source.path):
                for name in (topic, f"{topic}/compressed"):
                    yield from find_sources([source.path], fps, name).sources


def _pairing_in_format_2(origin: Origin) -> dict[str, Any]:
    """It kept only the left path, and told of a corrected offset only in words."""
    known = declarations(StereoSettings)
    given = {name: known[name].parse(text) for name, text in origin.setup.items() if name in known and text}
    settings = StereoSettings(**given)
    said = " ".join(origin.cautions)
    if corrected := re.search(r"corrected as by --offset-ms (\S+)(?: --drift-ppm (\S+))?", said):
        settings = replace(settings, offset_ms=float(corrected[1]), drift_ppm=float(corrected[2] or 0))
    return {"inputs": [origin.path], "settings": asdict(settings)}
