import numpy as np
import pytest

from fish_core.errors import CalibrationError
from fishgauge.calibrating import calibrate
from fishgauge.rig_check import check_rig


def test_opencv_s_sample_pictures_give_their_known_baseline(shared, tmp_path):
    pictures = (shared / "data" / "boards-opencv" / f"{side}*.jpg" for side in ("left", "right"))

    calibration = calibrate(*pictures, board="chessboard:9x6:25mm", out=tmp_path / "rig.yaml").calibration

    assert len(calibration.views) == 13
    assert calibration.rms_px <= 0.22
    assert calibration.result.baseline == pytest.approx(0.0832, abs=0.0004)


@pytest.mark.parametrize("scene", ["tank", "pen"])
def test_the_cage_scenes_boards_give_true_lengths(scene, shared, tmp_path):
    folder = shared / "data" / "cage-scenes" / scene
    pictures = (folder / "boards" / side for side in ("left", "right"))

    rig = calibrate(*pictures, board="chessboard:9x6:60mm", out=tmp_path / "rig.yaml").calibration.result

    rows = np.loadtxt(folder / "points.csv", delimiter=",", skiprows=1)
    snouts, tails = (rig.triangulate(rows[:, n : n + 2], rows[:, n + 2 : n + 4])[0] for n in (1, 5))
    errors = np.abs(1000 * np.linalg.norm(snouts - tails, axis=1) / rows[:, 9] - 1)
    assert np.median(errors) < 0.0002
    assert np.percentile(errors, 95) < 0.001


def test_varied_underwater_views_pass_a_check_on_the_others_and_far_views_alone_are_refused(shared, tmp_path):
    table, out = shared / "data" / "boards-underwater" / "corners.csv", tmp_path / "rig.yaml"

    rig = calibrate(table, session="variety", image_size=(1920, 1080), out=out).calibration.result

    assert rig.baseline == pytest.approx(0.1194, abs=0.001)
    for session in ("70CM", "100CM", "150CM", "200CM"):
        assert check_rig(table, session=session, calibration=out).passed
    with pytest.raises(CalibrationError, match="Add "):
        calibrate(table, session="200CM", image_size=(1920, 1080), out=out)
