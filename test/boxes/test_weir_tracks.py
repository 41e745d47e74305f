"""The rule and the filter on the trajectories of real salmon at a weir."""

import importlib

import pytest


@pytest.fixture
def weir(shared, request, monkeypatch):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    return importlib.import_module("box_scenes")


def test_the_rule_agrees_with_every_true_track(weir):
    scenes = weir.weir_scenes()

    assert sum(len(scene.crossings) for scene in scenes) == 258
    assert [weir.ruled(scene) for scene in scenes] == [scene.crossings for scene in scenes]


def test_the_filter_follows_salmon_that_overlap_or_turn_back_from_boxes_alone(weir):
    scenes = [scene for scene in weir.weir_scenes() if scene.name in ("9", "10", "35", "87", "102")]

    counts = [weir.both_ways(weir.counted(scene, weir.spoiled(scene, weir.Faults()), 20)) for scene in scenes]

    assert counts == [(0, 0), (8, 0), (0, 0), (2, 0), (4, 0)] == [scene.both_ways for scene in scenes]
