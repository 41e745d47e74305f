"""Turns recordings and cameras into timed frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fish_camera.inputs import find_sources, open_frames, open_source

__all__ = ["find_sources", "open_frames", "open_source"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading this package's settings loads no numerical library."""
    if name not in __all__:
        raise AttributeError(f"module 'fish_camera' has no attribute {name!r}")
    return getattr(import_module("fish_camera.inputs"), name)
