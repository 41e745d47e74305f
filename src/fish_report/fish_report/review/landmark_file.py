"""landmarks.csv: the landmarks that reviewers clicked, as `fishgauge train-shape` reads them."""

from pathlib import Path

from fish_core import landmarks
from fish_core.errors import StoreError
from fish_report.ledger import PenLedger
from fish_runtime.outputs import replacing
from fish_runtime.store.review_rows import StoredEdit
from fish_runtime.store.schema import explained

FILE_NAME = "landmarks.csv"
NAMES = [
    "snout",
    *(f"back_{station}" for station in range(1, len(landmarks.BACK) + 1)),
    "upper_tip",
    "fork",
    "lower_tip",
    *(f"belly_{station}" for station in range(len(landmarks.BELLY), 0, -1)),
]
_HEADER = "id,point,x_mm,y_mm,z_mm,left_x,left_y,right_x,right_y"


def write_landmarks(ledger: PenLedger) -> tuple[Path, int]:
    """Returns how many fish it holds. Of a fish that was clicked twice in one pair, the later stands."""
    path, clicked = (
        ledger.folder / FILE_NAME,
        [each for each in ledger.edits if each.edit.action == "landmarks"],
    )
    with explained(path):
        found = path.read_bytes().decode(errors="replace").splitlines() if path.exists() else []
    if set(found) - {_HEADER, *(line for each in clicked for line in _lines(each))}:
        raise StoreError(f"{path} was edited or is not ours, and was left as it is. Rename or move it.")
    latest = {
        (each.path, each.edit.frame, -each.id if each.edit.track_id is None else each.edit.track_id): each
        for each in clicked
        if each.id not in ledger.undone
    }
    with replacing(path) as draft:
        lines = [_HEADER, *(line for each in latest.values() for line in _lines(each))]
        draft.write_text("\n".join(lines) + "\n", "utf-8")
    return path, len(latest)


def _lines(stored: StoredEdit) -> list[str]:
    details = stored.edit.details
    rows = zip(NAMES, details.get("points_m", ()), details["left"], details["right"], strict=False)
    return [
        f"{stored.id},{name},"
        + ",".join(f"{value:.2f}" for value in (*(1000 * m for m in point), *left, *right))
        for name, point, left, right in rows
    ]
