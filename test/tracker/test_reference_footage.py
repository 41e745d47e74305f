"""The default method on real footage, by the reference scorer."""

import csv
import subprocess
import sys

import pytest

import fishgauge


@pytest.fixture
def score(shared, tmp_path):
    def scored(name, upstream, *limits):
        footage = shared / "data" / f"ladder-{name}"
        result = fishgauge.count(footage, out=tmp_path, upstream=upstream)
        scorer = [
            sys.executable,
            shared / "bench/score_counts.py",
            footage / "counts.csv",
            tmp_path / "passages.csv",
        ]
        verdict = subprocess.run([*scorer, *limits], capture_output=True, text=True)
        assert (result.problems, verdict.returncode) == ([], 0), verdict.stdout + verdict.stderr

    return scored


def points_in(folder):
    with (folder / "tracks.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_fairmount_has_at_most_two_errors_and_only_the_otter_is_another_animal(score, tmp_path):
    score("fairmount", "left", "--most", str(2 / 13))

    points = points_in(tmp_path)
    assert {point["source"] for point in points if point["reason"] == "another animal"} == {"river_otter.mp4"}
    assert {point["outcome"] for point in points if point["source"] == "river_otter.mp4"} == {"set_aside"}


def test_iceland_has_its_two_salmon_and_no_weed(score):
    score("iceland", "right", "--most", "0")


def test_composites_are_within_four_percent(score):
    score("composites", "left", "--most", "0.04", "--least-f1", "0.97", "--least-recall", "0.88")


def test_the_perch_is_one_track_and_no_passage(score, tmp_path):
    score("perch", "left", "--most", "0")

    points = points_in(tmp_path)
    assert len({point["track_id"] for point in points}) == 1
    assert len(points) > 230
