"""Checks two cameras' footage against its calibration, and puts the cameras in step."""

from fish_pdm.alignment.aligning import Alignment, align
from fish_pdm.alignment.films import is_film
from fish_pdm.alignment.watch import AlignmentWatch

__all__ = ["Alignment", "AlignmentWatch", "align", "is_film"]
