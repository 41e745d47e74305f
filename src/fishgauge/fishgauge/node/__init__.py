"""The calibrator node."""
