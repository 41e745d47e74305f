"""Turns stored results into estimates with intervals."""
