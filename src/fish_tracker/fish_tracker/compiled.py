"""How every kernel is compiled."""

import os
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config
_PACKAGE = Path(__file__).parent
_SOURCES = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
# numba notices a change to a kernel's own file, but not to the kernels and constants that it imports.
_HOME = _PACKAGE / "__pycache__" if os.access(_PACKAGE, os.W_OK) else Path.home() / ".cache" / "fishgauge"
_CACHE = Path(_CONFIG.CACHE_DIR or _HOME) / f"kernels-{zlib.crc32(_SOURCES):08x}"


def kernel(function: Function) -> Function:
    """Compile once and cache on disk. The kernel releases the GIL, so decoding goes on beside it."""
    compiler = partial(numba.njit, nogil=True, fastmath=True, error_model="numpy")
    theirs, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(_CACHE)
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # there is nowhere to write, as in a read-only container
        return cast(Function, compiler()(function))
    finally:
        _CONFIG.CACHE_DIR = theirs
