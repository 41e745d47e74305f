import itertools
import math
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from fish_sim import PRESETS, Fish, Ladder, Scenery, random_ladder, write_images, write_video

SMALL = {"size": (160, 120), "fps": 5}


def pictures(ladder):
    return np.array([frame.bgr() for frame in ladder.frames()])


@pytest.mark.parametrize("preset", PRESETS)
def test_a_seed_fixes_the_footage(preset):
    ladder = random_ladder(preset, 1, 3, **SMALL)

    assert np.array_equal(pictures(ladder), pictures(random_ladder(preset, 1, 3, **SMALL)))
    assert not np.array_equal(pictures(ladder), pictures(random_ladder(preset, 2, 3, **SMALL)))
    assert [truth for _, truth in ladder.frames_with_truth()] == list(ladder.truth())


@pytest.mark.parametrize("preset", PRESETS)
def test_fish_pass_in_every_preset_but_the_empty_one(preset):
    assert bool(random_ladder(preset, 0, 40, **SMALL).passages()) == (preset != "empty")


def test_size_rate_and_direction_do_not_change_who_passes():
    def who(**camera):
        return sorted((p.track_id, p.direction) for p in random_ladder("milling", 3, 60, **camera).passages())

    assert who(**SMALL) == who(size=(181, 321), fps=12.5, upstream="down") != []


def test_an_endless_scene_keeps_yielding_fish():
    ladder = random_ladder("rush", 0, math.inf, **SMALL)

    later = list(itertools.islice(ladder.frames_with_truth(), 200, 300))

    assert later[-1][0].time_ns == 59_800_000_000
    assert any(truth for _, truth in later)
    with pytest.raises(ValueError, match="endless"):
        ladder.passages()


def test_a_fish_is_both_darker_and_brighter_than_the_wall():
    ladder = Ladder(
        [Fish(0.5, [(0, 0.5, 0.5), (1, 0.5, 0.5)])], 0.1, scenery=Scenery(wall=(110,) * 3, shadow=0)
    )

    change = pictures(ladder).mean(axis=3) - pictures(replace(ladder, fish=[])).mean(axis=3)

    assert min((change > 20).sum(), (change < -20).sum()) > 300


@pytest.mark.parametrize(
    "nuisance",
    [
        {"ripple": 0.1},
        {"exposure_shifts": 0.3},
        {"weeds": 1},
        {"debris_per_s": 1},
        {"specks": 5},
        {"bubbles": 5},
        {"clock": True},
    ],
    ids=str,
)
def test_each_nuisance_moves_in_an_otherwise_still_scene(nuisance):
    def movement(**scenery):
        return np.ptp(pictures(Ladder([], 6, scenery=Scenery(noise=0, **scenery), **SMALL)), axis=0).max()

    assert movement() == 0
    assert movement(**nuisance) > 10


def test_infrared_has_no_colour():
    assert next(random_ladder("night", **SMALL).frames()).layout == "grey"


@pytest.mark.parametrize("size", [(160, 120), (161, 121)])
def test_the_video_holds_the_frames_at_their_times(tmp_path, size):
    ladder = replace(random_ladder("large", 0, 1, size=size), fps=30000 / 1001)

    path = write_video(ladder, tmp_path / "a.mp4")

    with av.open(str(path)) as video:
        assert video.streams.video[0].codec_context.name == "h264"
        decoded = list(video.decode(video=0))
    assert [frame.time for frame in decoded] == pytest.approx([n / ladder.fps for n in range(30)])
    read = np.array([frame.to_ndarray(format="bgr24") for frame in decoded], float)
    assert np.abs(read - pictures(ladder)).mean() < 5
    assert path.read_bytes() == write_video(ladder, tmp_path / "b.mp4").read_bytes()


def test_the_image_folder_holds_the_frames_exactly(tmp_path):
    ladder = random_ladder("large", 0, 1, **SMALL)

    files = sorted(write_images(ladder, tmp_path / "frames").iterdir())

    assert np.array_equal([cv2.imread(str(file)) for file in files], pictures(ladder))


def test_an_unknown_preset_is_named_with_the_choices():
    with pytest.raises(ValueError, match=r"'murky'.*turbid"):
        random_ladder("murky")
