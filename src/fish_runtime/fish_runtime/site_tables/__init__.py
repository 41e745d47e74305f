"""Reads the user's tables of outages, hand counts, stock counts and temperatures."""

from fish_runtime.site_tables.rows import READERS

__all__ = ["READERS"]
