"""Chooses the feed for what a user gave as a source."""

from collections.abc import Callable
from pathlib import Path

from fish_camera.addresses import device_of, scheme_of, shown
from fish_camera.bags.source import Bag
from fish_camera.inputs import open_source
from fish_camera.live.feeds import Feed
from fish_camera.live.playback import Playback
from fish_camera.live.settings import DriverSettings
from fish_camera.live.stream import Stream
from fish_core.errors import SettingsError


def open_feeds(settings: DriverSettings, now_ns: Callable[[], int]) -> list[Feed]:
    """One, or the left and the right."""
    if settings.right_source and settings.split != "none":
        raise SettingsError("right_source and split are two ways to give a stereo pair. Set only one.")
    sources = [(settings.source, settings.topic), (settings.right_source, settings.right_topic)]
    return [_feed(source, topic, settings, now_ns) for source, topic in sources if source]


def _feed(source: str, topic: str | None, settings: DriverSettings, now_ns: Callable[[], int]) -> Feed:
    if device_of(source) or scheme_of(source) or shown(source) != source:
        return Stream(source, settings, now_ns)
    recording = open_source(Path(source).expanduser(), settings.fps, topic)
    recording.survey()  # so that a bad one is refused now, not when someone subscribes
    zero_ns = recording.zero_ns if isinstance(recording, Bag) else None
    return Playback(source, recording.events, settings.speed, settings.loop, zero_ns)
