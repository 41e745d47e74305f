"""passages.csv and tracks.csv, as views of results.db."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fish_core.frames import NS_PER_S
from fish_core.results import Direction
from fish_core.tracks import POINT
from fish_runtime.outputs import output
from fish_runtime.store.reader import Reader
from fish_runtime.store.writer import Writer

PASSAGES_NAME = "passages.csv"
TRACKS_NAME = "tracks.csv"

_POINT_COLUMNS = {
    "time_ns": "time_s",
    "angle": "angle_rad",
    **{name: f"{name}_px" for name in ("x", "y", "half_length", "half_depth")},
    **{name: f"{name}_px_s" for name in ("vx", "vy")},
}


class PassageRow(NamedTuple):
    """A row of passages.csv. The last three are None unless the window's width was given."""

    source: str
    track_id: int
    frame: int
    time_s: float
    direction: Direction
    x_px: float
    y_px: float
    length_px: float
    speed_px_s: float
    length_mm: float | None
    speed_mm_s: float | None
    speed_bl_s: float | None


def passage_rows(store: Reader) -> Iterator[PassageRow]:
    for name, source in store.named_sources():
        for passage in store.passages(source.id):
            length, speed, scale = passage.length_px, passage.speed_px_s, passage.metres_per_px
            yield PassageRow(
                name,
                passage.track_id,
                passage.frame,
                round(passage.time_ns / NS_PER_S, 3),
                passage.direction,
                round(passage.x_px, 1),
                round(passage.y_px, 1),
                round(length, 1),
                round(speed, 1),
                length_mm=round(length * scale * 1000, 1) if scale else None,
                speed_mm_s=round(speed * scale * 1000, 1) if scale else None,
                speed_bl_s=round(speed / length, 2) if scale and length else None,
            )


def encoding_for(texts: Iterable[str]) -> str:
    """Excel needs a byte-order mark to show accents; some scripts trip on one, so it is only for them."""
    return "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"


def write_tables(writer: Writer) -> None:
    encoding = encoding_for(name for name, _ in writer.named_sources())
    for name, lines in ((PASSAGES_NAME, _passage_lines(writer)), (TRACKS_NAME, _track_lines(writer))):
        with output(writer, name) as draft, draft.open("w", encoding=encoding, newline="") as file:
            file.writelines(lines)


def _passage_lines(store: Reader) -> Iterator[str]:
    yield ",".join(PassageRow._fields) + "\n"
    for source, *values in passage_rows(store):
        yield (
            ",".join([text_cell(source, "./"), *("" if value is None else str(value) for value in values)])
            + "\n"
        )


def _track_lines(store: Reader) -> Iterator[str]:
    """Formatted by hand, which is twice as quick as the csv module at a row per fish and frame."""
    names = POINT.names or ()
    yield ",".join(
        ["source,track_id", *(_POINT_COLUMNS.get(name, name) for name in names), "outcome,reason\n"]
    )
    numbers = ",".join(
        "%d" if n == "frame" else "%.1f" if "_px" in _POINT_COLUMNS.get(n, "") else "%.3f" for n in names
    )
    for name, source in store.named_sources():
        for track, outcome, reason in store.tracks(source.id):
            start, end = (
                f"{text_cell(name, './')},{track.track_id},",
                f",{outcome},{text_cell(reason or '')}\n",
            )
            columns = [
                (track.points[n] / NS_PER_S if n == "time_ns" else track.points[n]).tolist() for n in names
            ]
            yield "".join([start + numbers % point + end for point in zip(*columns, strict=True)])


def text_cell(text: str, guard: str = "'") -> str:
    """A cell that no spreadsheet takes for a formula. A path guarded by `./` is still the same path."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = guard + text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\r\n') else text
