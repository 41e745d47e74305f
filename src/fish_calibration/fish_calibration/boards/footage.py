"""Views of a board from images, videos or a bag."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace

from fish_calibration.boards.choosing import MAX_SLIP_PX, ViewChooser
from fish_calibration.boards.gathered import Gathered
from fish_calibration.boards.moments import Footage, Moment, open_footage
from fish_calibration.boards.spec import Board
from fish_calibration.boards.timing import BoardPath, start_offset_s
from fish_calibration.rig import SIDES
from fish_calibration.views import listed
from fish_camera.stereo.opening import Given
from fish_camera.stereo_settings import StereoSettings
from fish_core.errors import CalibrationError
from fish_core.frames import NS_PER_S
from fish_core.sources import Fault
from fish_runtime.threads import thread_budget

GLANCES = 300  # spread over a recording
FOLLOW_NS = NS_PER_S // 2  # the longest between glances while the board is about
ABOUT_NS = 3 * NS_PER_S  # how long after it was last seen that is
GLANCE_FRAMES = 3  # in a row, to show the board's speed before and after the middle one

Progress = Callable[[str, float, float], None]


@dataclass
class _Search:
    """One reading of the footage."""

    footage: Footage
    chooser: ViewChooser
    paths: list[BoardPath]
    frame_s: float = 0.0
    missed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def look_at(self, moment: Moment) -> bool:
        """Whether any camera shows the board."""
        frames, name = moment
        sightings = self.chooser.offer(frames, name)
        found = [each.pixels is not None for each in sightings]
        if not self.footage.stills:
            for path, frame, sighting in zip(self.paths, frames, sightings, strict=False):
                path.add(frame.time_ns / NS_PER_S, sighting)
        elif not all(found):
            self.missed.append(f"{name} ({SIDES[found.index(True)]} only)" if any(found) else name)
        return any(found)


def gather_views(
    inputs: Sequence[Given],
    board: Board,
    settings: StereoSettings,
    cameras: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Gathered:
    """Raises `CalibrationError` if the board is never found, or is another."""
    search, notes = _searched(open_footage(inputs, settings, cameras), board, threads, progress), []
    left, right = search.paths
    if not settings.synchronised and (offset_s := start_offset_s(left, right, search.frame_s)):
        settings = replace(settings, offset_ms=settings.offset_ms + 1000 * offset_s)
        search = _searched(open_footage(inputs, settings, cameras), board, threads, progress)
        notes.append(
            "The board's motion shows that the cameras did not start together. Their frames were paired "
            f"as with --offset-ms {settings.offset_ms:.0f}."
        )
    _refuse_unseen(search.chooser, search.footage.where, search.problems, is_one_input=len(inputs) == 1)
    gathered = _summed_up(search, notes)
    return gathered.unmoved() if settings.synchronised else gathered


def _searched(footage: Footage, board: Board, threads: int | None, progress: Progress | None) -> _Search:
    with thread_budget(threads) as cores, ThreadPoolExecutor(2, "finder") as workers:
        chooser = ViewChooser(board, footage.stills, workers if cores > 1 else None)
        search = _Search(footage, chooser, [BoardPath(board.points) for _ in SIDES])
        glanced_ns, seen_ns, to_follow = 0, -ABOUT_NS, GLANCE_FRAMES
        with closing(footage.moments(cores)) as moments:
            for moment in moments:
                if isinstance(moment, Fault):
                    search.problems.append(moment.message)
                    continue
                frame = moment[0][0]
                time_ns, search.frame_s = frame.time_ns, frame.time_ns / NS_PER_S / max(frame.index, 1)
                wait_ns = max(footage.duration_ns, time_ns) // GLANCES
                if time_ns - seen_ns < ABOUT_NS:
                    wait_ns = min(wait_ns, FOLLOW_NS)
                if footage.stills or time_ns >= glanced_ns + wait_ns:
                    glanced_ns, to_follow = time_ns, GLANCE_FRAMES
                if not to_follow:
                    continue
                to_follow -= 1
                if search.look_at(moment):
                    seen_ns = time_ns
                if progress and not footage.stills:
                    progress("Finding the board", time_ns / NS_PER_S, footage.duration_ns / NS_PER_S)
    chooser.flush()
    return search


def _refuse_unseen(chooser: ViewChooser, where: str, problems: list[str], is_one_input: bool) -> None:
    is_halved = is_one_input and len(chooser.sizes) == 2
    alone = " If this is one camera's footage, give --cameras 1." * is_halved
    if doubt := chooser.doubt():
        raise CalibrationError(f"{where}: {doubt}{alone * (not chooser.found)}")
    if not chooser.found:
        board = chooser.board
        remedy = "Check --board, and film it whole and well lit."
        if board.kind == "charuco":
            remedy = "Check the dictionary in --board, and film it near enough to read its markers."
        cause = problems[0] if problems and not chooser.looks else remedy
        raise CalibrationError(f"{where}: no picture shows the board {board}. {cause}{alone}")
    if not chooser.found_in_all:
        raise CalibrationError(
            f"{where}: the cameras never show the board at once. Hold it where both see it.{alone}"
        )


def _summed_up(search: _Search, notes: list[str]) -> Gathered:
    footage, chooser, missed = search.footage, search.chooser, search.missed
    views, notes, hints = chooser.views(), [*notes, *footage.warnings()], []
    if missed:
        notes.append(f"The board was not found, or found by one camera only, in {listed(missed)}.")
    if footage.stills and len(views) < chooser.found:
        notes.append(f"Left out {chooser.found - len(views)} views that are much like others.")
    if chooser.slipped:
        hints.append(
            f"In {chooser.slipped} pairs the board moved over {MAX_SLIP_PX} px between the two cameras' "
            "frames: hold it still for a second in each pose."
        )
    if not footage.stills and len(chooser.sizes) == 2:
        hints.append("If the two recordings did not start together, give a rough --offset-ms.")
    what = "pairs" if len(chooser.sizes) == 2 else "pictures"
    tally = f"the board was found in {chooser.found} of the {chooser.looks} {what} searched"
    board = chooser.board.described()
    return Gathered(views, chooser.sizes, board, tally, chooser.moving_views(), notes, search.problems, hints)
