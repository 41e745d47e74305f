"""Makes a drawing, and takes counts of its stretches strictly in turn."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fish_report.ledger import SIGNS, ladder_ledger
from fish_report.sampled.design import design_for, draw
from fish_report.sampled.facing import FACING, as_stored, faced_drawings, upstream_arrow
from fish_report.sampled.stretches import seconds_in, stretches_of, undrawn_footage
from fish_runtime.store.draw_store import Count, Draw, Drawing, add_count, add_drawing
from fish_runtime.store.reader import snapshot
from fish_runtime.store.review_rows import ReviewError
from fish_runtime.store.schema import changing

MOST_FISH = 100_000  # in one stretch


def draw_from_new_footage(folder: Path, who: str, random: np.random.Generator | None = None) -> None:
    """Footage is drawn from once, so a sample that someone dislikes cannot be drawn again."""
    with snapshot(folder) as db:
        ledger, earlier = ladder_ledger(db, folder), faced_drawings(db)
        footage, arrow = undrawn_footage(db, ledger, earlier), upstream_arrow(db)
    if not len(footage):
        raise ReviewError("There is no recorded footage that has not been drawn from. Count more first.")
    stretches = stretches_of(footage, ledger)
    counts = np.array([stretches[direction] for direction in SIGNS], float)
    earlier_s = sum(seconds_in(each.footage).sum() for each in earlier)
    design = design_for(seconds_in(stretches), counts, earlier_s)
    order, keys = draw(design.chances, random or np.random.default_rng())
    kept = {name: getattr(design, name).tolist() for name in ("school", "missed_chance", "seen_chance")}
    draws = zip(stretches[order].tolist(), design.chances[order].tolist(), keys[:-1].tolist(), strict=True)
    with changing(folder) as db:
        if len(faced_drawings(db)) == len(earlier):  # or another reviewer has just drawn from it
            add_drawing(db, who, design.asked, float(keys[-1]), {**kept, FACING: arrow}, footage, draws)


def done(drawing: Drawing) -> list[Draw]:
    """The draws before the first that is still to be counted."""
    waiting = (place for place, each in enumerate(drawing.draws) if each.said is None)
    return drawing.draws[: next(waiting, None)]


def asked(drawing: Drawing) -> int:
    return min(drawing.asked, len(drawing.draws))


def in_turn(made: Sequence[Drawing]) -> list[Draw]:
    """Those still to be counted: all that were asked for, and then the rest, from each drawing in step."""
    waiting = [
        (place / asked(drawing), each.id, each)
        for drawing in made
        for place, each in enumerate(drawing.draws)
        if each.said is None
    ]
    return [each for *_, each in sorted(waiting)]


def save_count(folder: Path, draw_id: int, count: Count, who: str) -> None:
    """A stretch that was counted may be counted again. The latest count stands, and the others are kept."""
    if count.excuse is None:
        if not all(type(each) is int and 0 <= each <= MOST_FISH for each in count[:2]):
            raise ReviewError(f"A count is a whole number from 0 to {MOST_FISH:,}. Correct it.")
    elif not count.excuse.strip():
        raise ReviewError("Say why the stretch cannot be counted.")
    with changing(folder) as db:
        made = faced_drawings(db)
        allowed = [*in_turn(made)[:1], *(each for drawing in made for each in done(drawing))]
        if draw_id not in {each.id for each in allowed}:
            raise ReviewError("Stretches are counted in the order in which they were drawn. Reload the page.")
        drawing = next(each for each in made if any(draw.id == draw_id for draw in each.draws))
        add_count(db, draw_id, as_stored(count, drawing, upstream_arrow(db)), who)
