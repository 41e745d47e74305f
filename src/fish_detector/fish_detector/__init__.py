"""Finds fish in one image, and traces their outlines."""
