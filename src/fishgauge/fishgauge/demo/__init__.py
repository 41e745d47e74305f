"""Simulates a ladder and a pen, and prints what fishgauge makes of each beside the truth."""
