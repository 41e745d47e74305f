import csv
import math
from dataclasses import replace

import numpy as np
import pytest

from fish_sim import Fish, Ladder, Look, Scenery, write_truth

UP = [(0, -0.2, 0.5), (2, 1.2, 0.5)]
DOWN = [(0, 1.2, 0.5), (2, -0.2, 0.5)]
BARE = Scenery(wall=(200, 200, 200), shadow=0, haze=0, noise=0, shutter_s=0, texture=0, unevenness=0)
BLACK = {"back": (0, 0, 0), "belly": (0, 0, 0)}


def still(along, across=0.45):
    return [(0, along, across), (1, along, across)]


@pytest.mark.parametrize(
    ("path", "directions"),
    [
        (UP, ["upstream"]),
        (DOWN, ["downstream"]),
        ([(0, -0.2, 0.5), (1, 0.8, 0.5), (2, -0.2, 0.5)], []),
        ([(0, 0.7, 0.5), (2, 1.2, 0.5)], []),
        ([(0, 0.3, 0.5), (2, 1.2, 0.5)], ["upstream"]),
        ([(0, -0.2, 2), (2, 1.2, 2)], []),
    ],
    ids=["up", "down", "turns back", "starts past the line", "starts before it", "never in view"],
)
def test_a_passage_is_a_change_of_side(path, directions):
    assert [passage.direction for passage in Ladder([Fish(0.2, path)], 2).passages()] == directions


def test_a_hovering_fish_passes_once_at_its_last_crossing():
    path = [(0, 0.1, 0.5), (1, 0.6, 0.5), (2, 0.4, 0.5), (3.1, 0.6, 0.5), (4, 0.9, 0.5)]

    (passage,) = Ladder([Fish(0.2, path, faces_upstream=True)], 4, fps=10).passages()

    assert passage.frame == pytest.approx(25, abs=1)


@pytest.mark.parametrize("upstream", ["left", "right", "up", "down"])
@pytest.mark.parametrize("kind", ["salmonid", "deep", "shad", "eel"])
def test_the_true_ellipse_is_that_of_the_pixels_drawn(kind, upstream):
    fish = Fish(0.4, [(0, 0.3, 0.3), (1, 0.6, 0.5)], Look(kind, **BLACK))
    ladder = Ladder([fish], 0.5, upstream=upstream, scenery=BARE)
    frame, (true,) = list(ladder.frames_with_truth())[-1]
    wall = next(replace(ladder, fish=[]).frames()).bgr()

    y, x = np.nonzero(frame.bgr()[..., 0] < 0.6 * wall[..., 0])
    variances, axes = np.linalg.eigh(np.cov(x, y))

    assert (true.x, true.y) == pytest.approx((x.mean(), y.mean()), abs=0.4)
    assert (true.half_depth, true.half_length) == pytest.approx(2 * np.sqrt(variances), abs=0.5)
    assert math.sin(true.angle - math.atan2(axes[1, 1], axes[0, 1])) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("upstream", "heading"), [("left", (-1, 0)), ("right", (1, 0)), ("up", (0, -1)), ("down", (0, 1))]
)
def test_an_upstream_fish_swims_the_way_named(upstream, heading):
    ladder = Ladder([Fish(0.2, UP)], 2, upstream=upstream)
    seen = [fish for frame in ladder.truth() for fish in frame]

    way = np.array([seen[-1].x - seen[0].x, seen[-1].y - seen[0].y])

    assert way / np.linalg.norm(way) == pytest.approx(heading, abs=0.02)
    assert [passage.direction for passage in ladder.passages()] == ["upstream"]


def test_the_fish_drawn_is_as_long_as_its_true_length():
    ladder = Ladder([Fish(0.5, still(0.5), Look(**BLACK))], 1, scenery=BARE)

    spans = [np.ptp(np.nonzero(frame.bgr()[:200, 30:-30, 0] < 90)[1]) for frame in ladder.frames()]

    assert next(ladder.truth())[0].length_px == 160
    assert 0.93 * 160 < min(spans) < max(spans) <= 160


def test_the_visible_share_counts_nearer_fish_and_the_edge():
    near, far = Fish(0.4, still(0.5), Look("deep"), distance=0.1), Fish(0.15, still(0.5), distance=0.9)

    shares = [fish.visible for fish in next(Ladder([near, far, Fish(0.2, still(1))], 1).truth())]

    assert shares == [1, 0, pytest.approx(0.45, abs=0.1)]


def test_a_turning_fish_is_foreshortened_but_one_that_drops_back_is_not():
    fish = Fish(0.3, [(0, 0.3, 0.5), (1, 0.7, 0.5), (2, 0.3, 0.5)])

    def shortest(fish):
        return min(frame[0].half_length for frame in Ladder([fish], 2).truth())

    assert shortest(fish) < 0.4 * shortest(replace(fish, faces_upstream=True))


def test_truth_is_written_for_the_scorer(tmp_path):
    passages = Ladder([Fish(0.2, UP), Fish(0.1, UP), Fish(0.2, DOWN)], 2).passages()

    write_truth({"a.mp4": passages, "b.mp4": []}, tmp_path)

    counts = (tmp_path / "counts.csv").read_text().splitlines()
    assert counts[1:] == ["a.mp4,2,1,1,1,exact", "b.mp4,0,0,0,0,exact"]
    rows = csv.DictReader((tmp_path / "passages.csv").read_text().splitlines())
    assert [(row["clip"], int(row["frame"]), row["direction"]) for row in rows] == [
        ("a.mp4", passage.frame, passage.direction) for passage in passages
    ]


@pytest.mark.parametrize("path", [[(0, 0, 0)], [(1, 0, 0), (1, 1, 0)]])
def test_a_path_must_run_forward_in_time(path):
    with pytest.raises(ValueError, match="in order of time"):
        Fish(0.2, path)
