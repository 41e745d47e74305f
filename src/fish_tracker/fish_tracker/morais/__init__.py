"""Morais et al. (2005), the baseline: BraMBLe on chrominance, and three counting zones."""

# The paper's pictures are this wide, and its figures in pixels are scaled to match.
PAPER_WIDTH_PX = 320
