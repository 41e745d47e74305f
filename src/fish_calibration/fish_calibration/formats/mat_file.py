"""The variables of a MAT file, and the objects that SciPy leaves as one undecoded block."""

import io
from typing import Any

import numpy as np
from scipy.io import loadmat

OBJECTS = "__objects__"
_BLOCK = "__function_workspace__"
_REFERENCE = 0xDD000000  # starts a column of whole numbers that stands for an object
_IN_A_CELL = 1  # the kind of property whose value is stored apart


def read_variables(content: bytes) -> dict[str, Any]:
    """Structs are dicts. Under `OBJECTS` is a list of each object's properties."""
    if content.startswith(b"MATLAB 7.3"):
        raise ValueError("it is in MATLAB's version 7.3, and must be saved again with -v7")
    variables = loadmat(io.BytesIO(content))
    objects = _objects(variables.pop(_BLOCK).tobytes()) if _BLOCK in variables else []
    named = {name: value for name, value in variables.items() if name != "None"}
    return {name: _plain(value, objects) for name, value in named.items()} | {OBJECTS: objects}


def _objects(block: bytes) -> list[dict[str, Any]]:
    """The block is a MAT file without its header. It holds an index, a gap, and then the values."""
    first_ends = 16 + int.from_bytes(block[12:16], "little")  # a second variable would hide the first
    systems = loadmat(io.BytesIO(b"MATLAB".ljust(124) + block[:4] + block[8:first_ends]))[_BLOCK]
    if "MCOS" not in (systems.dtype.names or ()):
        return []
    index, _, *values = systems["MCOS"][0, 0].item()[-1].ravel()
    words = np.frombuffer(index.tobytes(), "<u4").tolist()
    names_end, saved_start, table_start, plain_start, plain_end = (offset // 4 for offset in words[2:7])
    names = ["", *index.tobytes()[40 : 4 * names_end].decode("ascii").split("\0")]
    saved, plain = _records(words[saved_start:table_start]), _records(words[plain_start:plain_end])
    table = np.reshape(words[table_start:plain_start], (-1, 6))[1:]
    objects: list[dict[str, Any]] = [{} for _ in table]
    for properties, (saved_id, plain_id) in zip(objects, table[:, 3:5], strict=True):
        for name, kind, cell in saved[saved_id] if saved_id else plain[plain_id]:
            if kind == _IN_A_CELL:
                value = _plain(values[cell], objects)
                # A class that saves itself hands over one struct, which is stored as the property "any".
                whole = names[name] == "any" and isinstance(value, dict)
                properties.update(value if whole else {names[name]: value})
    return objects


def _records(words: list[int]) -> list[list[list[int]]]:
    """Each is a count and that many triples, padded to an even number of words."""
    records, start = [], 0
    while start < len(words):
        end = start + 1 + 3 * words[start]
        records.append([words[at : at + 3] for at in range(start + 1, min(end, len(words)), 3)])
        start = end + end % 2
    return records


def _plain(value: Any, objects: list[dict[str, Any]]) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names and value.size == 1:
        return {name: _plain(value[name].item(), objects) for name in value.dtype.names}
    if value.dtype == np.uint32 and value.shape == (6, 1) and value[0, 0] == _REFERENCE:
        return objects[value[4, 0] - 1]
    return value.item() if value.dtype.kind == "U" and value.size == 1 else value
