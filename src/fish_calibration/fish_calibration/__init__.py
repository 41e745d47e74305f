"""Camera models, calibration from boards, other tools' files, and triangulation."""
