"""Reads the files that a shape model is trained from."""
