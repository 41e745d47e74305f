"""Turns recordings and cameras into timed frames."""

from fish_camera.inputs import find_sources, open_frames, open_source

__all__ = ["find_sources", "open_frames", "open_source"]
