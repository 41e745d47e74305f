"""What the page of a sampled review is told. The counter's own counts are kept from the person who counts."""

from fish_core.frames import NS_PER_S
from fish_report.review.ladder_desk import LadderDesk
from fish_report.review.scenes import Json, counting_line, cut
from fish_report.sampled import progress_of, sampled_totals
from fish_report.sampled.drawing import asked, done, in_turn
from fish_report.sampled.facing import faced_drawings
from fish_report.sampled.stretches import seconds_in, undrawn_footage
from fish_runtime.store.ledger_rows import latest_run
from fish_runtime.store.reader import snapshot
from fish_runtime.store.review_rows import ReviewError

MARGIN_NS = 2 * NS_PER_S  # shown before and after a stretch, to tell where a fish on the line came from
AHEAD = 3


def sample_standing(desk: LadderDesk, in_full: bool) -> Json:
    """`in_full` adds the totals, and how much footage is still to be drawn from."""
    if in_full:
        desk.reload()
    with desk.lock, snapshot(desk.folder) as db:
        made = faced_drawings(db)
        standing: Json = {
            "asked": sum(map(asked, made)),
            "owed": sum(max(0, asked(each) - len(done(each))) for each in made),
            "done": [draw.id for each in made for draw in done(each)],
            "next": [draw.id for draw in in_turn(made)[:AHEAD]],
        }
        if in_full:
            standing["totals"] = [each._asdict() for each in sampled_totals(db, desk.ledger)]
            standing["progress"] = progress_of(made)
            standing["undrawn_s"] = seconds_in(undrawn_footage(db, desk.ledger, made)).sum()
        return standing


def stretch(desk: LadderDesk, draw_id: int) -> Json:
    with snapshot(desk.folder) as db:
        draw = next((draw for each in faced_drawings(db) for draw in each.draws if draw.id == draw_id), None)
        settings = latest_run(db).settings  # the arrow must be the one by which the count is stored
    if not draw or not (source := desk.ledger.sources.get(draw.source_id)):
        raise ReviewError("The stretch's recording has been counted again. Reload the page.")
    span = max(0, draw.start_ns - MARGIN_NS), draw.end_ns + MARGIN_NS
    clip, shown = cut(desk.folder, lambda: desk.clips.of_span(source.id, *span))
    return {
        "id": draw.id,
        "clip": shown,
        "span": clip and [(each - clip.start_ns) / NS_PER_S for each in (draw.start_ns, draw.end_ns)],
        "line": counting_line(clip, settings),
        "where": desk.where(source, draw.start_ns),
        "count": draw.said and draw.said._asdict(),
    }
