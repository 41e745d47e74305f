"""A map of where the fish went."""

from collections.abc import Iterator

import numpy as np

from fish_report.ladder.spread import some_of
from fish_report.ladder.window_view import Points, View
from fish_report.page import Chart
from fish_report.page.charts import BLUE, GREY, INK, ORANGE, PURPLE
from fish_report.page.plot import Plot

MOST_DRAWN = 250
_POINTS_DRAWN = 30


def trajectory_map(
    view: View,
    passed: list[tuple[int, Points]],
    turned: list[tuple[int, Points]],
    passages: int,
    stands_for: float,
) -> Iterator[Chart]:
    """Passages and turn-backs are drawn in the proportion in which they happened."""
    turn_backs = round(len(turned) * stands_for)
    if not passed and not turned:
        return
    share = min(1, MOST_DRAWN / (passages + turn_backs))
    drawn = [
        paths[at]
        for paths, total in ((passed, passages), (turned, turn_backs))
        for at in some_of(len(paths), round(share * total))
    ]
    (left, top), (right, bottom) = view.corner, view.corner + view.size
    plot, middle = Plot((left, right), (bottom, top)), view.corner + view.size / 2
    line = ([left, right], [middle[1]] * 2) if view.axis else ([middle[0]] * 2, [top, bottom])
    plot.line(line[0], line[1], GREY, "line dashed")
    colours = {1: BLUE, -1: ORANGE, 0: PURPLE}
    for way, points in drawn:
        kept = points[np.linspace(0, len(points) - 1, min(len(points), _POINTS_DRAWN)).round().astype(int)]
        plot.line(kept["x"], kept["y"], colours[way], "trail" if len(drawn) > 20 else "line")
    if len(drawn) <= 20:
        ends = np.array([(points["x"][-1], points["y"][-1]) for _, points in drawn])
        ends = ends.clip(view.corner + view.size / 100, view.corner + view.size * 0.99)
        plot.dots(ends[:, 0], ends[:, 1], INK)
    arrow = [["\N{LEFTWARDS ARROW}", "\N{RIGHTWARDS ARROW}"], ["\N{UPWARDS ARROW}", "\N{DOWNWARDS ARROW}"]]
    key = [(BLUE, "upstream"), (ORANGE, "downstream"), (PURPLE, "turned back")]
    label, aspect = f"upstream {arrow[view.axis][view.sign > 0]}", float(view.size[0] / view.size[1])
    caption = "As the camera sees them. The dashed line is the counting line."
    caption += " A dot marks where each fish was last seen." * (len(drawn) <= 20)
    caption += f" {len(drawn)} of {passages + turn_backs:,} are drawn, at random." * (share < 1)
    yield Chart("Trajectories", plot.drawn([], [], "", label, key, 440, aspect, rules=False), caption)
