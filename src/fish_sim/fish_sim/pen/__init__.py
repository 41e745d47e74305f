"""Fish in three dimensions, seen through any rig."""
