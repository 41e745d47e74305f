"""The simulator as a camera driver node."""
