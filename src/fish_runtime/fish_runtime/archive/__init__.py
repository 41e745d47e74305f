"""Many recordings as cameras' timelines, worked in blocks on threads or on a cluster."""
