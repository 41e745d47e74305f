"""Where a part of the demo puts its results."""

import shutil
from pathlib import Path

from fishgauge.terminal import say


def emptied(folder: Path) -> Path:
    if folder.exists():
        say(f"Replacing the last demo's results in {folder}.")
        shutil.rmtree(folder)
    return folder
