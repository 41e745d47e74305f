"""Cameras and recordings as they happen, for the driver node. Nothing here needs ROS."""
