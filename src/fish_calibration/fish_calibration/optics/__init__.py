"""The compiled arithmetic behind `Camera` and `Rig`."""
