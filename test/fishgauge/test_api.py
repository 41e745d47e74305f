import shutil

import cv2
import numpy as np
import pytest

import fishgauge
from fish_camera import open_frames
from fish_runtime.media.overlay import CYAN, OUTCOME_COLOURS, YELLOW
from fish_sim import write_images


def count(inputs, out, **settings):
    return fishgauge.count(inputs, out=out, **{"upstream": "left"} | settings)


def tables(folder):
    return [(folder / name).read_bytes() for name in ("passages.csv", "tracks.csv")]


def test_a_video_gives_its_passages_with_time_length_and_speed(clip, scene, tmp_path):
    result = count(clip, tmp_path, window_width_mm=1000)

    assert (result.upstream, result.downstream, result.net, result.problems) == (2, 1, 1, [])
    assert result.watched_s == pytest.approx(12)
    for found, true in zip(result.passages, scene.passages(), strict=True):
        assert (found.source, found.direction) == ("ladder.mkv", true.direction)
        assert found.frame == pytest.approx(true.frame, abs=3)
        assert found.length_mm == pytest.approx(250, rel=0.3)
        assert found.speed_mm_s == pytest.approx(1400 / 3, rel=0.3)


def test_a_folder_of_images_is_counted_at_the_rate_given_and_no_other(scene, tmp_path):
    images, out = write_images(scene, tmp_path / "images", ".jpg"), tmp_path / "out"
    assert "--fps" in count(images, out).problems[0]

    result = count(images, out, fps=10)
    assert (result.upstream, result.downstream, result.passages[0].source) == (2, 1, "images")
    assert "was counted here with --fps 10" in count(images, out, fps=20).problems[0]


def test_results_depend_neither_on_threads_nor_on_how_the_work_was_split(clip, other_clip, tmp_path):
    count([clip, other_clip], tmp_path / "a", threads=1)
    count(other_clip, tmp_path / "b", threads=3)
    count([other_clip, clip], tmp_path / "b", threads=2)

    assert tables(tmp_path / "a") == tables(tmp_path / "b")


def test_running_again_or_on_a_copy_counts_nothing_twice(clip, tmp_path):
    copy, out = shutil.copy(clip, tmp_path / "renamed.mkv"), tmp_path / "out"
    first = count([clip, copy, clip], out)
    before = tables(out)

    again = count(copy, out)

    assert (first.upstream, again.upstream, again.counted_now, tables(out)) == (2, 2, 0, before)
    assert first.notes[0] == again.notes[0] == f"{copy}: the same as {clip}, so it is not counted twice."


def test_a_cut_file_that_is_copied_again_replaces_its_own_results(clip, tmp_path):
    path, out = tmp_path / "a.mkv", tmp_path / "out"
    path.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    assert count(path, out).downstream == 0

    result = count(shutil.copy(clip, path), out)

    assert (result.upstream, result.downstream, result.recordings, result.problems) == (2, 1, 1, [])
    assert "earlier results were replaced" in result.notes[0]


def test_other_footage_under_a_counted_name_is_refused(clip, other_clip, tmp_path):
    path, out = tmp_path / "a.mkv", tmp_path / "out"
    count(shutil.copy(clip, path), out)
    before = tables(out)

    assert "Rename it" in count(shutil.copy(other_clip, path), out).problems[0]
    assert tables(out) == before


def test_a_region_that_does_not_fit_can_be_put_right_in_the_same_folder(clip, tmp_path):
    assert (
        "ladder.mkv: roi 0,0,999,99 reaches outside" in count(clip, tmp_path, roi=(0, 0, 999, 99)).problems[0]
    )
    assert count(clip, tmp_path, roi=(0, 0, 240, 160)).upstream == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window_width": 800}, "Did you mean window_width_mm"),
        ({"upstream": "north"}, "left, right, up or down"),
        ({"upstream": None}, "upstream is not set"),
        ({"tracker": "kalman"}, "no plugin 'kalman'"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_is_written(clip, tmp_path, settings, message):
    with pytest.raises(fishgauge.FishgaugeError, match=message):
        count(clip, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_video_can_be_drawn_later_and_shows_the_fish_and_its_likelihood(clip, tmp_path):
    passage = count(clip, tmp_path).passages[0]

    (video,) = count(clip, tmp_path, show_likelihood=True).videos

    frames = list(open_frames(video))
    assert [frame.time_ns for frame in frames] == [frame.time_ns for frame in open_frames(clip)]
    footage, likelihood = np.hsplit(frames[passage.frame].bgr().astype(int), 2)
    x, y = round(passage.x_px), round(passage.y_px)
    around = np.s_[y - 15 : y + 15, x - 40 : x + 40]
    undrawn = list(open_frames(clip))[passage.frame].bgr()
    assert [
        (np.abs(p[around] - np.array(OUTCOME_COLOURS["upstream"])).max(2) < 60).sum() > 20
        for p in (footage, undrawn)
    ] == [True, False]
    blue, _, red = likelihood[y - 2 : y + 3, x - 8 : x + 8].mean((0, 1))
    assert red > blue + 50
    blue, _, red = likelihood[130:].mean((0, 1))
    assert blue > red + 50


def test_results_may_lie_among_the_recordings(clip, tmp_path):
    shutil.copy(clip, tmp_path)
    count(tmp_path, tmp_path, video=True)

    again = count(tmp_path, tmp_path, video=True)

    assert (again.recordings, again.upstream, again.problems) == (1, 2, [])


def test_namesakes_get_a_video_each(clip, other_clip, tmp_path):
    assert len(set(count([clip, other_clip], tmp_path, video=True).videos)) == 2


def test_files_that_are_not_ours_are_never_overwritten(clip, tmp_path):
    mine = [tmp_path / name for name in ("ladder.counted.mp4", "preview.png", "passages.csv")]
    for path in mine:
        path.write_text("mine")

    with pytest.raises(fishgauge.FishgaugeError, match=r"preview\.png"):
        fishgauge.preview(clip, out=tmp_path, upstream="left")
    with pytest.raises(fishgauge.FishgaugeError, match=r"passages\.csv"):
        count(clip, tmp_path)
    mine[2] = mine[2].rename(tmp_path / "mine.csv")
    assert "ladder.counted.mp4" in count(clip, tmp_path, video=True).problems[0]
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_preview_shows_the_window_and_counts_nothing(clip, tmp_path):
    fishgauge.preview(clip, out=tmp_path, upstream="up")

    path = fishgauge.preview(
        clip, out=tmp_path, upstream="left", roi="20,10,101,140", mask=[(150, 0, 60, 30)]
    )

    picture, plain = cv2.imread(str(path)), next(open_frames(clip)).bgr()
    assert (tuple(picture[60, 70]), tuple(picture[60, 20])) == (YELLOW, CYAN)
    assert picture[15, 180].sum() < plain[15, 180].sum() / 2
    assert list(tmp_path.iterdir()) == [path]


def test_a_preview_passes_over_a_black_opening(scene, tmp_path):
    folder = write_images(scene, tmp_path / "images")
    cv2.imwrite(str(folder / "000000.png"), np.zeros((160, 240, 3), np.uint8))

    picture = cv2.imread(str(fishgauge.preview(folder, out=tmp_path / "out", upstream="left")))

    assert np.median(picture) > 50
