"""A shape model's file: arrays in an npz, with a format number."""

import zlib
from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from fish_core import limits
from fish_core.errors import ModelError
from fish_pdm.shape.model import ShapeModel
from fish_runtime.outputs import replacing

FORMAT = 1
SHIPPED = {"salmonid": Path(__file__).with_name("salmonid.npz")}
_REMEDY = f"Give {' or '.join(SHIPPED)}, or a file written by `fishgauge train-shape`."
_ARRAYS = [each.name for each in fields(ShapeModel) if each.name not in ("species", "specimens")]


def load_shape(name_or_path: str | Path = "salmonid") -> ShapeModel:
    path = SHIPPED.get(str(name_or_path)) or Path(name_or_path).expanduser()
    limits.SHAPE_MODEL.check(path)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            if (found := int(stored["format"])) != FORMAT:
                raise ModelError(f"It has format {found}, and this fishgauge reads format {FORMAT}.")
            arrays = {name: stored[name].astype(np.float64) for name in _ARRAYS}
            return ShapeModel(str(stored["species"]), int(stored["specimens"]), **arrays)
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}). {_REMEDY}") from error
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: is not a shape model, or is damaged. {_REMEDY}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error} {_REMEDY}") from None


def save_shape(model: ShapeModel, path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, format=FORMAT, **vars(model))
