"""What every format is written from."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_report.exports.settings import ResultExportSettings
from fish_report.ledger import Ledger, PenLedger


@dataclass(frozen=True)
class ExportJob:
    db: sqlite3.Connection
    ledger: Ledger | PenLedger
    settings: ResultExportSettings
    notes: list[str] = field(default_factory=list)

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)

    def species_of(self, index: int) -> str:
        """Empty if it is not known."""
        return self.ledger.species[index] or self._of_the_unnamed

    @cached_property
    def _of_the_unnamed(self) -> str:
        """With the results' own capitals, so that it is one species with the fish that have that name."""
        given = self.settings.species or ""
        return next((name for name in self.ledger.species if name.casefold() == given.casefold()), given)

    def in_order(self, rows: NDArray[np.void]) -> NDArray[np.void]:
        """By the recording's name, and then by time."""
        ranks = np.zeros(max(self.ledger.sources, default=0) + 1, np.int32)
        ranks[list(self.ledger.sources)] = range(len(self.ledger.sources))
        return rows[np.lexsort((rows["track_id"], rows["time_ns"], ranks[rows["source_id"]]))]


class Part(NamedTuple):
    """One file of an export."""

    stem: str  # of its name, if the user names only a folder
    write: Callable[[Path], None]
