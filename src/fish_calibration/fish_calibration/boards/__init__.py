"""Calibration boards: how they are named, found in a picture, and chosen from footage."""
