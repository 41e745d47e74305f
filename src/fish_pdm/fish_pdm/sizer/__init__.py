"""Sizes fish with no hands: find, follow, fit, fuse and weigh."""
