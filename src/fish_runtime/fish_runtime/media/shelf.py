"""A folder of clips under a limit. The oldest go first, and files of other names are left alone."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from fish_core.errors import StoreError
from fish_runtime.media import CLIP_SUFFIX, PICTURE_SUFFIX
from fish_runtime.outputs import replacing
from fish_runtime.store.schema import explained

RESERVE_BYTES = 250_000_000  # of the disk, which clips give up so that results can always be written
_OURS = (CLIP_SUFFIX, PICTURE_SUFFIX, f"{CLIP_SUFFIX}.part", f"{PICTURE_SUFFIX}.part")


class Shelf:
    """One thread at a time may call it."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.folder, self._most_bytes = folder, most_bytes
        self._sizes: dict[str, int] = {}  # the oldest first
        self._used_bytes = 0
        with suppress(OSError), os.scandir(folder) as entries:  # it may not be there yet
            found = [(entry.stat(), entry.name) for entry in entries if entry.name.endswith(_OURS)]
            found.sort(key=lambda each: (each[0].st_mtime_ns, each[1]))
            self._sizes = {name: facts.st_size for facts, name in found}
            self._used_bytes = sum(self._sizes.values())

    def put(self, name: str, content: bytes) -> Path:
        path = self.folder / name
        if len(content) > self._most_bytes:
            raise StoreError(f"{path}: is larger than the limit on clips. Raise clips_gb.")
        with explained(path):
            self.folder.mkdir(parents=True, exist_ok=True)
        self.make_room(len(content))
        with replacing(path) as draft:
            draft.write_bytes(content)
        self._used_bytes += len(content) - self._sizes.pop(name, 0)
        self._sizes[name] = len(content)
        return path

    def make_room(self, wanted_bytes: int = 0) -> None:
        """Raises `StoreError` if the disk would be nearly full even with no clip left."""
        with explained(self.folder):
            spare_bytes = shutil.disk_usage(self.folder).free - RESERVE_BYTES if self.folder.is_dir() else 0
            allowed_bytes = min(self._most_bytes, self._used_bytes + spare_bytes) - wanted_bytes
            while self._sizes and self._used_bytes > allowed_bytes:
                oldest = next(iter(self._sizes))
                with suppress(PermissionError):  # Windows spares a file that is being played
                    (self.folder / oldest).unlink(missing_ok=True)
                self._used_bytes -= self._sizes.pop(oldest)
        if allowed_bytes < 0:
            raise StoreError(
                f"{self.folder}: the disk has under {RESERVE_BYTES // 10**6} MB free, which is kept for "
                "results. Make room on it."
            )
