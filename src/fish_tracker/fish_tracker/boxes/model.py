"""Opens the user's model, once for all the counters of a run."""

from functools import lru_cache
from pathlib import Path

from fish_core.errors import SettingsError
from fish_detector.yolo import Yolo
from fish_tracker.boxes.classes import class_key, listed_classes
from fish_tracker.settings import CountSettings


def model_of(settings: CountSettings) -> Yolo | None:
    if settings.detector is None:
        return None
    model = _opened(settings.detector, settings.detector_digest)
    for name in listed_classes(settings):
        if class_key(name) not in map(class_key, model.names):
            raise SettingsError(
                f"{settings.detector}: has no class named {name!r}. Choose from: {', '.join(model.names)}."
            )
    return model


@lru_cache(maxsize=1)
def _opened(path: Path, digest: str | None) -> Yolo:
    """The digest only keeps a retrained model from being taken for the last one."""
    return Yolo(path)
