"""A file's named values, whichever of YAML, JSON, XML, npz and MAT holds them. Nothing is unpickled."""

import io
import json
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from fish_camera.files import reading
from fish_core.arrays import Array
from fish_core.errors import CalibrationError

LARGEST_BYTES = 100_000_000  # a MATLAB session can hold thumbnails of its pictures
LARGEST_TEXT_BYTES = 1_000_000


@dataclass(frozen=True)
class Document:
    """Numbers in text stay text until `numbers` is asked, as YAML's own guesses would miss 1e-05."""

    path: Path
    text: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    fault: str = ""  # why there are no fields; a format that reads the text itself does not mind


def load(path: Path) -> Document:
    with reading(path):
        if path.stat().st_size > LARGEST_BYTES:
            return Document(path, fault="it is too large")
        content = path.read_bytes()
    text = ""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if content.startswith(b"MATLAB"):
                from fish_calibration.formats.mat_file import read_variables

                return Document(path, fields=read_variables(content))
            if content.startswith(b"PK"):
                return Document(path, fields=_arrays(content))
        if len(content) > LARGEST_TEXT_BYTES:
            return Document(path, fault="it is too large")
        text = content.decode(json.detect_encoding(content), "replace")
        fields = _parse(text.strip())
        return Document(path, text, fields if isinstance(fields, dict) else {})
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        return Document(path, text, fault=f"as YAML, {line}{error.problem}")
    except Exception as error:  # five parsers, each with its own ways to fail on a damaged file
        return Document(path, text, fault=str(error).partition("\n")[0])


def _arrays(content: bytes) -> dict[str, Any]:
    arrays = {}
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        for name in archive.files:
            try:
                arrays[name] = archive[name]
            except ValueError:
                arrays[name] = None  # pickled, as lists of each view's corners often are
    return arrays


def _parse(text: str) -> Any:
    if text.startswith("<"):
        return _branch(ElementTree.fromstring(text))
    if text.startswith("{"):
        return json.loads(text)
    fields = yaml.load(re.sub(r"^%YAML.*", "", text), yaml.BaseLoader)  # OpenCV's first line is not YAML
    return yaml.load(fields, yaml.BaseLoader) if text.startswith("|") else fields  # R writes YAML in YAML


def _branch(element: ElementTree.Element) -> Any:
    return {child.tag: _branch(child) for child in element} if len(element) else (element.text or "").strip()


def numbers(fields: dict[str, Any], name: str, *counts: int) -> Array:
    """One field, flat and row by row: a number, a list, an array, or a matrix as OpenCV and ROS write it."""
    value = fields[name]
    if value is None:
        raise CalibrationError(f"its {name} is empty or pickled. Save it as a plain array of numbers.")
    value = value["data"] if isinstance(value, dict) else value
    try:
        values = np.array(value.split() if isinstance(value, str) else value, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if not np.isfinite(values).all():
        raise ValueError(f"{name} holds something that is not a number")
    if counts and len(values) not in counts:
        raise ValueError(f"{name} has {len(values)} numbers, not {' or '.join(map(str, counts))}")
    return values


def number(fields: dict[str, Any], name: str) -> float:
    return float(numbers(fields, name, 1)[0])
