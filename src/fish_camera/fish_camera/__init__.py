"""Turns recordings and cameras into timed frames."""
