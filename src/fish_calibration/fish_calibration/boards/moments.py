"""Images, videos or a bag, of one camera or two, as a run of moments."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from fish_camera.images import ImageFolder
from fish_camera.inputs import open_source
from fish_camera.stereo import StereoSource, open_stereo
from fish_camera.stereo.opening import Given, images_in
from fish_camera.stereo_settings import StereoSettings
from fish_core.errors import SettingsError
from fish_core.frames import NS_PER_S, Frame
from fish_core.pairs import Pair
from fish_core.sources import Fault, Source
from fish_core.wording import clock

Moment = tuple[Sequence[Frame], str]  # each camera's frame, and where a user would find them


@dataclass(frozen=True)
class Footage:
    where: str
    stills: bool
    duration_ns: int
    moments: Callable[[int], Generator[Moment | Fault, None, None]]  # given the number of threads
    warnings: Callable[[], Sequence[str]] = tuple


def open_footage(inputs: Sequence[Given], settings: StereoSettings, cameras: int | None) -> Footage:
    where = " and ".join(map(str, inputs))
    if cameras == 1 and (len(inputs) == 2 or settings.split):
        raise SettingsError("--cameras 1 is for one camera's footage. Give only that, and no --split.")
    if len(inputs) == 1 and cameras != 2 and not settings.split:
        if images := images_in(inputs[0]):
            source: Source = ImageFolder(*images, settings.fps or 1)
        else:
            source = open_source(inputs[0], settings.fps or 1, settings.left_topic)
        if isinstance(source, ImageFolder):
            if cameras is None:
                _refuse_mixed(source.names, where)
            return Footage(where, settings.fps is None, source.seekable_ns(), partial(_alone, source))
        if cameras == 1:
            source = open_source(inputs[0], settings.fps, settings.left_topic)
            return Footage(where, False, source.survey().duration_ns or 0, partial(_alone, source))
    stereo = open_stereo(inputs[0], inputs[1] if inputs[1:] else None, settings)
    duration_ns = 0 if stereo.stills else stereo.survey().duration_ns or 0
    return Footage(
        where, stereo.stills, duration_ns, partial(_paired, stereo), lambda: stereo.report().warnings
    )


def _refuse_mixed(names: Sequence[str], where: str) -> None:
    lefts = (name for name in map(str.lower, names) if "left" in name)
    if not set(map(str.lower, names)).isdisjoint(name.replace("left", "right") for name in lefts):
        raise SettingsError(
            f"{where}: holds both a left and a right camera's images. Give a pattern for each, in quotes, "
            'as in "left*.jpg" "right*.jpg".'
        )


def _paired(source: StereoSource, threads: int) -> Generator[Moment | Fault, None, None]:
    with closing(source.events(threads)) as events:
        for event in events:
            if isinstance(event, Pair):
                yield event.frames, source.names(event)
            elif isinstance(event, Fault):
                yield event


def _alone(source: Source, threads: int) -> Generator[Moment | Fault, None, None]:
    with closing(source.events(0, threads)) as events:
        for event in events:
            if isinstance(event, Fault):
                yield Fault(event.time_ns, f"{source.path}: {event.message}")
            elif isinstance(event, Frame) and isinstance(source, ImageFolder):
                yield (event,), source.names[event.index]
            elif isinstance(event, Frame):
                yield (event,), f"frame {event.index} ({clock(event.time_ns / NS_PER_S)})"
