"""The review of a ladder's passages."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fish_core.results import DOUBTFUL, Direction
from fish_report.clips import Clips
from fish_report.ledger import DIRECTIONS, UNREVIEWED, Ledger, ladder_ledger
from fish_report.review.desk import Desk
from fish_report.review.scenes import Json
from fish_runtime.store.clip_rows import TrackFacts
from fish_runtime.store.review_rows import Action, Edit


class LadderDesk(Desk[Ledger]):
    job, verdicts = "ladder", ("accept", "reject", "reverse")

    def __init__(self, folder: Path, clips: Clips, who: str) -> None:
        super().__init__(folder, ladder_ledger, clips, who)

    def add(self, recording: str, time_ns: int, frame: int, x: float, y: float, direction: Direction) -> Json:
        return self.save(Edit("add", self.source(recording).id, time_ns, frame, x, y, direction=direction))

    def _judge(self, rows: NDArray[np.void]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """By the chance that the counter is wrong. An unjudged passage is on the edge of doubt."""
        confidence, set_aside = rows["confidence"], rows["machine"] == 0
        wrong = np.where(set_aside, np.nan_to_num(confidence), 1 - np.nan_to_num(confidence, nan=DOUBTFUL))
        return wrong, set_aside | (confidence < DOUBTFUL)

    def _totals(self) -> str:
        ways = self.ledger.rows["direction"].copy()
        return f"{np.count_nonzero(ways > 0):,} upstream, {np.count_nonzero(ways < 0):,} downstream"

    def _meant(self, row: np.void, action: Action) -> dict[str, Any]:
        shown = int(row["direction"] or row["crossed"])
        return (
            {} if action == "reject" else {"direction": DIRECTIONS[-shown if action == "reverse" else shown]}
        )

    def _facts(self, row: np.void, facts: TrackFacts | None) -> Json:
        confidence, crossed, why = float(row["confidence"]), DIRECTIONS.get(int(row["crossed"])), ""
        if row["machine"]:
            machine = str(crossed)
            why = "The counter is unsure of this one." * (confidence < DOUBTFUL)
        elif facts and facts.reason:
            machine = f"set aside ({facts.reason})"
            why = f"Set aside: {facts.reason}. Accept counts it as {crossed}; Reject leaves it out."
        else:
            machine = "missed it"
        length, scale = float(row["length_px"]), float(row["metres_per_px"])
        listed = [("Counter", machine)]
        if math.isfinite(confidence):
            listed.append(("Confidence", f"{confidence:.0%}"))
        if math.isfinite(length):
            listed.append(("Length", f"{length * scale * 1000:.0f} mm" if scale > 0 else f"{length:.0f} px"))
        tone = _tone(row)
        verdict = tone.capitalize() if row["direction"] else "Not counted"
        if not row["direction"] and row["state"] == UNREVIEWED:
            verdict = f"{crossed}?".capitalize()  # what Accept would say yes to
        return {
            "verdict": verdict,
            "tone": tone,
            "why": why * int(row["state"] == UNREVIEWED),
            "facts": listed,
        }

    def _drawn(self, row: np.void) -> Json:
        label = _tone(row) if row["direction"] else "not counted"
        return {"label": f"added, {label}" if row["track_id"] < 0 else label, "tone": _tone(row)}


def _tone(row: np.void) -> str:
    return DIRECTIONS.get(int(row["direction"]), "uncounted")
