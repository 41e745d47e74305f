"""Fits a 3D point distribution model to fish in stereo pairs, and sizes and weighs them."""
