"""The versions that a run's results may depend on."""

import platform

import av
import cv2
import numpy as np


def versions(ours: str) -> dict[str, str]:
    libraries = {module.__name__: module.__version__ for module in (av, cv2, np)}
    return {"fishgauge": ours, "python": platform.python_version(), **libraries}
