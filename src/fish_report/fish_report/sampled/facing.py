"""Turns drawings to face the folder's upstream, which a recount may have put right since they were made."""

import sqlite3

from fish_runtime.store.draw_store import Count, Draw, Drawing, drawings
from fish_runtime.store.ledger_rows import latest_run

FACING = "facing"  # in a drawing's design. Its counts, the counter's and people's, are all stored facing so
_ARROWS = {"left": [-1.0, 0.0], "right": [1.0, 0.0], "up": [0.0, -1.0], "down": [0.0, 1.0]}


def upstream_arrow(db: sqlite3.Connection) -> list[float]:
    return _ARROWS.get(latest_run(db).settings.get("upstream", ""), [0.0, 0.0])


def faced_drawings(db: sqlite3.Connection) -> list[Drawing]:
    """One that was counted across another line is left out, so its footage can be drawn from again."""
    arrow = upstream_arrow(db)
    turns = ((each, _turn(each, arrow)) for each in drawings(db))
    return [each if turn > 0 else _reversed(each) for each, turn in turns if turn]


def as_stored(count: Count, drawing: Drawing, arrow: list[float]) -> Count:
    return _swapped(count) if _turn(drawing, arrow) < 0 else count


def _turn(drawing: Drawing, arrow: list[float]) -> float:
    """1 for the same way, -1 for the opposite, and 0 for neither."""
    was = drawing.design.get(FACING, arrow)
    return 1 if was == arrow else was[0] * arrow[0] + was[1] * arrow[1]


def _reversed(drawing: Drawing) -> Drawing:
    footage = drawing.footage.copy()
    footage["upstream"], footage["downstream"] = drawing.footage["downstream"], drawing.footage["upstream"]
    design = {name: pair if name == FACING else pair[::-1] for name, pair in drawing.design.items()}
    return drawing._replace(design=design, footage=footage, draws=list(map(_reversed_draw, drawing.draws)))


def _reversed_draw(draw: Draw) -> Draw:
    said = _swapped(draw.said) if draw.said else None
    return draw._replace(upstream=draw.downstream, downstream=draw.upstream, said=said)


def _swapped(count: Count) -> Count:
    return count._replace(upstream=count.downstream, downstream=count.upstream)
