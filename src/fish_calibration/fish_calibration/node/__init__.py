"""A calibration as nodes pass it between them."""
