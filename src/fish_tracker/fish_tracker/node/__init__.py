"""The counter node."""
