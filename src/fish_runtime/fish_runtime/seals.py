"""Tells a file that is as we wrote it from one that was edited.

A large file's fingerprint only samples it, so that has a checksum of the whole too. Earlier versions kept
only the fingerprint, so a third seal says that a checksum is to be expected.
"""

from collections.abc import Callable
from pathlib import Path
from zlib import crc32

from fish_core.fingerprints import BLOCK_BYTES, BLOCKS, fingerprint_file


def seals_of(path: Path) -> list[str]:
    """All are to be kept."""
    fingerprint = fingerprint_file(path)
    if path.stat().st_size <= BLOCKS * BLOCK_BYTES:
        return [fingerprint]
    return [f"{fingerprint}+{_checksum(path)}", f"{fingerprint}+", fingerprint]


def is_sealed(path: Path, is_kept: Callable[[str], bool]) -> bool:
    fingerprint = fingerprint_file(path)
    return is_kept(f"{fingerprint}+{_checksum(path)}" if is_kept(f"{fingerprint}+") else fingerprint)


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = crc32(block, checksum)
    return f"{checksum:08x}"
