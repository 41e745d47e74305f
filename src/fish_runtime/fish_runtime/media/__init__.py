"""Pictures for people: overlays, videos and previews."""

VIDEO_SUFFIX = ".counted.mp4"
MEASURED_SUFFIX = ".measured.mp4"
PREVIEW_NAME = "preview.png"


def is_drawn_by_us(file_name: str) -> bool:
    """Such a file is never footage, even when the results lie among the recordings."""
    return file_name == PREVIEW_NAME or file_name.endswith((VIDEO_SUFFIX, MEASURED_SUFFIX))
