"""Views of a board from images, videos or a bag."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from fish_calibration.boards.choosing import MAX_SLIP_PX, ViewChooser
from fish_calibration.boards.gathered import Gathered
from fish_calibration.boards.spec import Board
from fish_calibration.rig import SIDES
from fish_camera.images import ImageFolder
from fish_camera.inputs import open_source
from fish_camera.stereo import StereoSource, open_stereo
from fish_camera.stereo.opening import Given, images_in
from fish_camera.stereo_settings import StereoSettings
from fish_core.errors import CalibrationError, SettingsError
from fish_core.frames import NS_PER_S, Frame
from fish_core.pairs import Pair
from fish_core.sources import Fault, Source
from fish_core.wording import clock
from fish_runtime.threads import thread_budget

GLANCES = 300  # spread over a recording
GLANCE_FRAMES = 3  # in a row, to show the board's speed before and after the middle one
NAMED = 5

Progress = Callable[[str, float, float], None]
Moment = tuple[Sequence[Frame], str]


@dataclass(frozen=True)
class _Footage:
    where: str
    stills: bool
    duration_ns: int
    moments: Callable[[int], Generator[Moment | Fault, None, None]]  # given the number of threads
    warnings: Callable[[], Sequence[str]] = tuple


def gather_views(
    inputs: Sequence[Given],
    board: Board,
    settings: StereoSettings,
    cameras: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Gathered:
    """Raises `CalibrationError` if the board is never found, or is another."""
    footage, problems, missed = _opened(inputs, settings, cameras), [], []
    with thread_budget(threads) as cores, ThreadPoolExecutor(2, "finder") as workers:
        chooser = ViewChooser(board, footage.stills, workers if cores > 1 else None)
        due_ns, to_follow = 0, 0
        with closing(footage.moments(cores)) as moments:
            for moment in moments:
                if isinstance(moment, Fault):
                    problems.append(moment.message)
                    continue
                frames, name = moment
                time_ns = frames[0].time_ns
                if time_ns >= due_ns:
                    due_ns, to_follow = time_ns + max(footage.duration_ns, time_ns) // GLANCES, GLANCE_FRAMES
                if not to_follow:
                    continue
                to_follow -= 1
                sightings = chooser.offer(frames, name)
                found = [each.pixels is not None for each in sightings]
                if footage.stills and not all(found):
                    missed.append(f"{name} ({SIDES[found.index(True)]} only)" if any(found) else name)
                if progress and not footage.stills:
                    progress("Finding the board", time_ns / NS_PER_S, footage.duration_ns / NS_PER_S)
    chooser.flush()

    is_halved = len(inputs) == 1 and len(chooser.sizes) == 2
    alone = " If this is one camera's footage, give --cameras 1." * is_halved
    if doubt := chooser.doubt():
        raise CalibrationError(f"{footage.where}: {doubt}{alone * (not chooser.found)}")
    if not chooser.found:
        cause = (
            problems[0] if problems and not chooser.looks else f"Check --board, and film it {_how(board)}."
        )
        raise CalibrationError(f"{footage.where}: no picture shows the board {board}. {cause}{alone}")
    if not chooser.found_in_all:
        raise CalibrationError(
            f"{footage.where}: the cameras never show the board at once. Hold it where both see it.{alone}"
        )
    return _summed_up(footage, chooser, missed, problems)


def _summed_up(footage: _Footage, chooser: ViewChooser, missed: list[str], problems: list[str]) -> Gathered:
    views, notes, hints = chooser.views(), list(footage.warnings()), []
    if missed:
        more = f" and {len(missed) - NAMED} more" * (len(missed) > NAMED)
        notes.append(
            f"The board was not found, or found by one camera only, in {', '.join(missed[:NAMED])}{more}."
        )
    if footage.stills and len(views) < chooser.found:
        notes.append(f"Left out {chooser.found - len(views)} views that are much like others.")
    if chooser.slipped:
        hints.append(
            f"In {chooser.slipped} pairs the board moved over {MAX_SLIP_PX} px between the two cameras' "
            "frames: hold it still for a second in each pose."
        )
    if not footage.stills and len(chooser.sizes) == 2:
        hints.append("If the two recordings did not start together, give --offset-ms.")
    what = "pairs" if len(chooser.sizes) == 2 else "pictures"
    tally = f"the board was found in {chooser.found} of the {chooser.looks} {what} searched"
    board = chooser.board.described()
    return Gathered(views, chooser.sizes, board, tally, chooser.moving_views(), notes, problems, hints)


def _how(board: Board) -> str:
    return "near enough to read its markers" if board.kind == "charuco" else "whole and well lit"


def _opened(inputs: Sequence[Given], settings: StereoSettings, cameras: int | None) -> _Footage:
    where = " and ".join(map(str, inputs))
    if cameras == 1 and (len(inputs) == 2 or settings.split):
        raise SettingsError("--cameras 1 is for one camera's footage. Give only that, and no --split.")
    if len(inputs) == 1 and cameras != 2 and not settings.split:
        if images := images_in(inputs[0]):
            source: Source = ImageFolder(*images, settings.fps or 1)
        else:
            source = open_source(inputs[0], settings.fps or 1, settings.left_topic)
        if isinstance(source, ImageFolder):
            return _Footage(where, settings.fps is None, source.seekable_ns(), partial(_alone, source))
        if cameras == 1:
            source = open_source(inputs[0], settings.fps, settings.left_topic)
            return _Footage(where, False, source.survey().duration_ns or 0, partial(_alone, source))
    stereo = open_stereo(inputs[0], inputs[1] if inputs[1:] else None, settings)
    duration_ns = 0 if stereo.stills else stereo.survey().duration_ns or 0
    return _Footage(
        where, stereo.stills, duration_ns, partial(_paired, stereo), lambda: stereo.report().warnings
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
