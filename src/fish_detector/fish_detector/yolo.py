"""A user's own detector, as Ultralytics exports one to ONNX: boxes, or boxes with keypoints."""

import ast
from pathlib import Path

import cv2
import numpy as np

from fish_core.arrays import Array
from fish_core.errors import ModelError
from fish_core.frames import Frame
from fish_detector.detections import Detection
from fish_detector.network import open_network

_LEAST_SCORE, _SAME_BOX = 0.25, 0.6
_FREE_SIDE, _PADDING = 640, 114
_FORM = (
    "It must take one RGB picture (1, 3, height, width) and give (1, 4 + classes + keypoints, candidates), "
    "as YOLOv8 and YOLO11 do when exported without NMS."
)


class Yolo:
    """Every class is a fish. The first keypoint is the snout and the last the tail."""

    def __init__(self, path: Path) -> None:
        try:
            self._network = open_network(str(path))
            notes = self._network.get_modelmeta().custom_metadata_map
            self._keypoints, self._per_keypoint = ast.literal_eval(notes.get("kpt_shape", "(0, 0)"))
            (taken,) = self._network.get_inputs()
            height, width = (side if isinstance(side, int) else _FREE_SIDE for side in taken.shape[2:])
            self._input, self._size = taken.name, (width, height)
            fields, candidates = self._run(np.zeros((height, width, 3), np.uint8)).shape
        except Exception as error:  # the runtime's errors share no narrower class
            cause = " ".join(str(error).split())
            raise ModelError(f"{path}: cannot be used as a detector ({cause}). {_FORM}") from error
        if not 4 + self._keypoints * self._per_keypoint < fields < candidates:
            raise ModelError(f"{path}: gives (1, {fields}, {candidates}). {_FORM}")

    def detect(self, frame: Frame, shortest_px: float, around: Array | None = None) -> list[Detection]:
        scale = min(np.divide(self._size, frame.size))
        width, height = (max(round(side * scale), 1) for side in frame.size)
        picture = np.full((*self._size[::-1], 3), _PADDING, np.uint8)
        picture[:height, :width] = cv2.resize(frame.bgr(), (width, height), interpolation=cv2.INTER_AREA)
        rows = self._run(picture).T
        first_keypoint = rows.shape[1] - self._keypoints * self._per_keypoint
        scores = rows[:, 4:first_keypoint].max(1)
        boxes = np.column_stack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]])
        found = []
        for index in np.ravel(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), _LEAST_SCORE, _SAME_BOX)):
            centre, sides = rows[index, :2], rows[index, 2:4]
            if self._keypoints >= 2:
                ends = rows[index, first_keypoint:].reshape(self._keypoints, -1)[[0, -1], :2]
            else:
                ends = centre + np.outer([-0.48, 0.48], sides * np.eye(2)[sides.argmax()])
            snout, fork = ends / scale - 0.5
            found.append(Detection(snout, fork, float(sides.min() / scale), float(scores[index])))
        return [each for each in found if each.length_px > 1]

    def _run(self, picture: np.typing.NDArray[np.uint8]) -> Array:
        blob = cv2.dnn.blobFromImage(picture, 1 / 255, swapRB=True)
        return np.asarray(self._network.run(None, {self._input: blob})[0][0], float)
