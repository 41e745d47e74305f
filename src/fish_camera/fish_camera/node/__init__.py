"""The camera driver node, and the camera inputs of other nodes."""
