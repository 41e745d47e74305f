"""Counts fish at a ladder window: appearance, particle filter, tracks, passages."""
