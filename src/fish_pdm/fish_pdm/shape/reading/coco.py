"""COCO keypoints: flat x, y, v triples, where v is 0 for a point that was not labelled."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fish_core.errors import ModelError
from fish_pdm.shape.specimens import Collection, Specimen, numbered


def read_coco(path: Path) -> Collection:
    try:
        document = json.loads(path.read_bytes())
        names = {each["id"]: each.get("keypoints") for each in document.get("categories", [])}
        fish = [each for each in document["annotations"] if not each.get("iscrowd")]
        return Collection(
            [_specimen(each, names.get(each.get("category_id"))) for each in fish], y_axis="down"
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{path}: is not COCO keypoints ({type(error).__name__}: {error}). Export it again as that."
        ) from error


def _specimen(annotation: dict[str, Any], names: list[str] | None) -> Specimen:
    """A polygon is the outline if it has more points than the keypoints, which then give only anchors."""
    triples = np.array(annotation.get("keypoints") or [], float).reshape(-1, 3)
    points = np.where(triples[:, 2:] > 0, triples[:, :2], np.nan)
    labels = list(map(str, names)) if names and len(names) == len(points) else numbered(len(points))
    marked = Specimen(str(annotation["id"]), points, labels)
    polygons = annotation.get("segmentation")
    polygon: list[float] = max(polygons, key=len, default=[]) if isinstance(polygons, list) else []
    outline = np.array(polygon, float).reshape(-1, 2)
    if len(outline) <= len(points):
        return marked
    return replace(marked.with_named_anchors(), points=outline, labels=numbered(len(outline)))
