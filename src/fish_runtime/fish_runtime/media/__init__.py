"""Pictures for people: overlays, videos, clips and previews."""

VIDEO_SUFFIX = ".counted.mp4"
MEASURED_SUFFIX = ".measured.mp4"
PREVIEW_NAME = "preview.png"
CLIP_SUFFIX = ".clip.mp4"
PICTURE_SUFFIX = ".clip.jpg"


def is_drawn_by_us(file_name: str) -> bool:
    """Such a file is never footage, even when the results lie among the recordings."""
    suffixes = (VIDEO_SUFFIX, MEASURED_SUFFIX, CLIP_SUFFIX, PICTURE_SUFFIX)
    return file_name == PREVIEW_NAME or file_name.endswith(suffixes)
