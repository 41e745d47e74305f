"""Counting from detections made elsewhere: by a user's model, or in a MOT or VIAME file."""
