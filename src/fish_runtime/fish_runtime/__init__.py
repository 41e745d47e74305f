"""Runs any pipeline: the runner, segments, the store and media."""
