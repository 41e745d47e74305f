"""The files that the browser is sent."""
