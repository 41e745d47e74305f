"""An AVI has no timestamps: a frame's time is its place in the file, which only the index knows for sure."""

from pathlib import Path


def is_finished_avi(path: Path) -> bool:
    """Whether its parts state sizes that add up to the file's. Only then does the index cover every frame."""
    size, reached = path.stat().st_size, 0
    with path.open("rb") as file:
        while (header := file.read(12))[:4] == b"RIFF" and header[8:11] == b"AVI":
            length = int.from_bytes(header[4:8], "little")
            reached = file.seek(reached + 8 + length + length % 2)
    return reached == size
