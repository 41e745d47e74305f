from dataclasses import replace

import numpy as np
import pytest

from fish_calibration.lengths import measure_lengths
from fish_calibration.rig_file import read_rig, write_rig
from fish_calibration.solving import solve
from fish_core.errors import CalibrationError
from rigs import PINHOLE, PORTED, SIZE, board_views, fish_at, noisy, rig_of, stated_and_found, unsteady

SIZES = [SIZE, SIZE]


@pytest.mark.parametrize(
    "camera, spoil",
    [(PINHOLE, noisy), (PORTED, noisy), (PINHOLE, unsteady)],
    ids=["pinhole", "port", "correlated errors"],
)
def test_stated_error_matches_the_scatter_of_repeated_solves(camera, spoil):
    truth = rig_of(camera)
    views = board_views(truth)

    rigs = [solve(spoil(views, seed=seed), SIZES).result for seed in range(20)]

    for range_m in (1.5, 4.0):
        stated, found = stated_and_found(rigs, truth, range_m)
        assert 0.85 < np.median(stated / found) < 2


@pytest.mark.parametrize("cameras", [1, 2])
def test_boards_that_all_face_the_camera_are_refused_despite_a_low_rms(cameras):
    truth = rig_of(meet_m=1e3)
    views = noisy(board_views(truth, ranges=(2.9, 3.0), tilt=0.01))

    with pytest.raises(CalibrationError, match=r"fits them to 0\.14 px.*Add views with the board tilted"):
        solve([replace(view, pixels=view.pixels[:cameras]) for view in views], SIZES[:cameras])


def test_lengths_are_trusted_well_past_the_boards_but_not_for_ever():
    truth = rig_of()

    calibration = solve(noisy(board_views(truth), 0.2), SIZES)

    assert calibration.result.trusts(*fish_at(truth, 5.0)).mean() > 0.95
    assert calibration.result.trusts(*fish_at(truth, 200.0)).mean() < 0.05
    assert calibration.result.trusted_m[1] >= 6
    assert calibration.errors[-1].typical > 2 * min(each.typical for each in calibration.errors)


def test_no_length_is_given_beyond_the_trusted_range_even_where_its_own_error_is_small(tmp_path):
    truth = rig_of()
    write_rig(
        solve(noisy(board_views(truth, 8, (1, 1.2), tilt=0.2), 0.3), SIZES).result, tmp_path / "rig.yaml"
    )
    rig = read_rig(tmp_path / "rig.yaml")

    def measured(range_m):
        ends = fish_at(truth, range_m)
        return measure_lengths(rig, np.hstack([truth.project(side, end) for end in ends for side in (0, 1)]))

    within, beyond = measured(0.8 * rig.trusted_m[1]), measured(1.15 * rig.trusted_m[1])
    assert np.isfinite(within.length).mean() > 0.3
    assert (rig.length_error(*fish_at(truth, 1.15 * rig.trusted_m[1])) < 0.01).any()
    assert set(beyond.refusals) == {
        "the calibration is trusted only from {:g} to {:g} m".format(*rig.trusted_m)
    }


def test_many_pictures_of_one_pose_count_as_one():
    poses = unsteady(board_views(rig_of(), 6), seed=0)
    once, often = (solve(noisy(poses * times, 0.03), SIZES) for times in (1, 10))

    assert len(often.views) == 6 and "repeats" in often.dropped[0].reason
    assert np.array(often.errors) == pytest.approx(np.array(once.errors))
