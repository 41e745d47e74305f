"""Finds the very footage that results were made from, where it was or where it has been moved to."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fish_camera import find_sources
from fish_camera.images import ImageFolder
from fish_camera.stereo import Recordings, StereoSource, open_stereo
from fish_camera.stereo_settings import StereoSettings
from fish_camera.video import VideoFile
from fish_core.errors import FishgaugeError, SourceError
from fish_core.fingerprints import digest
from fish_core.settings import declarations
from fish_core.sources import Source
from fish_runtime.store.clip_rows import Origin


class Finder:
    """Footage is known by its fingerprint, so a file that has only the name is never shown."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = [Path(folder) for folder in folders]
        self._fingerprints: dict[Source, str] = {}

    def single(self, origin: Origin) -> Source:
        for place in self._places(origin):
            for source in _cameras_at(place, origin.assumed_fps):
                with suppress(SourceError):
                    if source.fingerprint() == origin.fingerprint:
                        return source
        raise _gone(origin)

    def stereo(self, origin: Origin) -> StereoSource:
        settings = _stereo_settings(origin)
        for left in self._places(origin):
            for right in self._partners(left, origin):
                with suppress(FishgaugeError):
                    source = open_stereo(left, right, settings)
                    if source.fingerprint() == origin.fingerprint:
                        return _as_corrected(source, origin)
        raise _gone(origin)

    def _places(self, origin: Origin) -> Iterator[Path]:
        """Where it was; then its namesakes elsewhere; then all the rest, as it may have been renamed."""
        was = Path(origin.path)
        if was.exists():
            yield was
        yield from sorted((each.path for each in self._elsewhere), key=lambda path: path.name != was.name)

    def _partners(self, left: Path, origin: Origin) -> Iterator[Path | None]:
        yield None
        own = [self._fingerprint(each) for each in find_sources([left]).sources]
        for folder in (left.parent, left.parent.parent):
            for other in [*find_sources([folder]).sources, *self._elsewhere]:
                both = [digest([each.encode(), self._fingerprint(other).encode()]) for each in own]
                if origin.fingerprint in both or not isinstance(other, VideoFile | ImageFolder):
                    yield other.path

    def _fingerprint(self, source: Source) -> str:
        with suppress(SourceError):
            return source.fingerprint()
        return ""

    @cached_property
    def _elsewhere(self) -> list[Source]:
        return find_sources(self._folders).sources


def _cameras_at(path: Path, fps: float | None) -> Iterator[Source]:
    """A bag's fingerprint tells which of its topics was counted."""
    for source in find_sources([path], fps).sources:
        if isinstance(source, VideoFile | ImageFolder):
            yield source
            continue
        from fish_camera.bags.layout import camera_topics  # its libraries are slow to load

        with suppress(SourceError, OSError):
            for topic in camera_topics(source.path):
                yield from find_sources([source.path], fps, topic).sources


def _stereo_settings(origin: Origin) -> StereoSettings:
    known = declarations(StereoSettings)
    given = {name: known[name].parse(text) for name, text in origin.setup.items() if name in known and text}
    return StereoSettings(**given)


def _as_corrected(source: StereoSource, origin: Origin) -> StereoSource:
    told = re.search(r"corrected as by --offset-ms (\S+)(?: --drift-ppm (\S+))?", " ".join(origin.cautions))
    if told and isinstance(source, Recordings):
        return source.retimed(float(told[1]), float(told[2] or 0))
    return source


def _gone(origin: Origin) -> SourceError:
    cause = "is no longer the footage that these results are of" if Path(origin.path).exists() else "is gone"
    return SourceError(f"{origin.path}: {cause}. Give the folder that holds the original with --footage.")
