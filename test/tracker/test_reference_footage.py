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


def test_fairmount_has_at_most_four_errors(score):
    score("fairmount", "left", "--most", str(4 / 13))


def test_iceland_has_its_two_salmon_and_no_weed(score):
    score("iceland", "right", "--most", "0")


def test_composites_are_within_five_percent(score):
    score("composites", "left", "--most", "0.05", "--least-f1", "0.96", "--least-recall", "0.8")


def test_the_perch_is_one_track_and_no_passage(score, tmp_path):
    score("perch", "left", "--most", "0")

    with (tmp_path / "tracks.csv").open(newline="", encoding="utf-8-sig") as file:
        points = list(csv.DictReader(file))
    assert len({point["track_id"] for point in points}) == 1
    assert len(points) > 230
