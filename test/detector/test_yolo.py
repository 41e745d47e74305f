import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from fish_core.errors import ModelError, PluginError
from fish_core.frames import Frame
from fish_detector.detections import load_detector

FRAME = Frame(0, 0, "grey", (np.zeros((400, 640), np.uint8),))


def model(path, rows, keypoints=None, candidates=20):
    """Always gives `rows`, from pictures of 320 x 320."""
    output = np.zeros((1, len(rows[0]), candidates), np.float32)
    output[0, :, : len(rows)] = np.transpose(rows)
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output))],
        "fixed",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, 320, 320])],
        [helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, output.shape)],
    )
    made = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(made, {"kpt_shape": str(keypoints)} if keypoints else {})
    onnx.save(made, path)
    return str(path)


def test_boxes_become_fish_in_the_frames_pixels_once_each(tmp_path):
    rows = [(100, 50, 100, 20, 0.1, 0.9), (102, 51, 100, 20, 0.8, 0), (200, 150, 60, 15, 0.1, 0.1)]

    (found,) = load_detector(model(tmp_path / "boxes.onnx", rows)).detect(FRAME, 50)

    assert found.middle == pytest.approx([199.5, 99.5])
    assert (found.length_px, found.score) == pytest.approx((192, 0.9))


def test_the_first_and_last_keypoints_are_the_snout_and_the_tail(tmp_path):
    rows = [(100, 50, 100, 20, 0.9, 148, 45, 1, 100, 50, 1, 52, 55, 1)]

    (found,) = load_detector(model(tmp_path / "pose.onnx", rows, [3, 3])).detect(FRAME, 50)

    assert np.array(found[:2]) == pytest.approx(np.array([[295.5, 89.5], [103.5, 109.5]]))


def test_files_and_names_that_are_no_detector_are_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")

    for name in ("text.onnx", "missing.onnx", model(tmp_path / "nms.onnx", [[0] * 300], candidates=6)):
        with pytest.raises(ModelError, match="exported without NMS"):
            load_detector(str(tmp_path / name))
    with pytest.raises(PluginError, match="Choose from: default"):
        load_detector("yolo")
