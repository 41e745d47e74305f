"""The camera driver node."""
