import pytest

import fishgauge
from fish_sim import Ladder, Scenery, write_video


@pytest.mark.parametrize(("wall", "is_blank"), [((0, 0, 0), True), ((140, 158, 132), False)])
def test_a_black_recording_is_named_and_is_not_time_watched(tmp_path, wall, is_blank):
    clip = write_video(Ladder([], 2, scenery=Scenery(wall=wall, noise=0)), tmp_path / "night.mp4")

    result = fishgauge.count(clip, out=tmp_path / "out", upstream="left")

    assert any("night.mp4: 100%" in note for note in result.notes) == is_blank
    assert (result.watched_s == 0) == is_blank
