"""The view through a ladder window. It is painted with upstream to the right, and turned last."""
