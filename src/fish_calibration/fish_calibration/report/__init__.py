"""A calibration as people read it: a few lines, or one HTML page that needs no network."""
