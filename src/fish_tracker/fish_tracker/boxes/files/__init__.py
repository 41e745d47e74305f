"""Boxes from MOT and VIAME files."""
