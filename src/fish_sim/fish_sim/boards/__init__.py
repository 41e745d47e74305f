"""Calibration boards under water, through any camera or rig, with exact corners."""

from fish_sim.boards.painting import Water
from fish_sim.boards.poses import pose_at, random_poses
from fish_sim.boards.scene import BoardScene, still_boards, waved_board

__all__ = ["BoardScene", "Water", "pose_at", "random_poses", "still_boards", "waved_board"]
