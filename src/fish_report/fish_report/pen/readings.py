"""Each day's mean weight with its errors, sorted by which other days share them."""

import math
from datetime import date

import numpy as np
from numpy.typing import NDArray

from fish_report.pen.trend import Reading
from fish_report.pen_mean import Weighing, calibration_errors
from fish_report.pen_record import PenRecord, local_times

FEWEST_FISH = 10  # the spread of fewer is too poorly known to weigh a day by


def readings_of(pen: PenRecord) -> dict[date, Reading]:
    """Of the days that have an interval."""
    starts = pen.store.calibration_starts() if pen.store.calibrations() > 1 else []
    calibrations = list(dict.fromkeys(text for _, _, text in starts))
    starts_in: dict[int, list[tuple[int, int]]] = {}
    for source_id, start_ns, text in starts:
        starts_in.setdefault(source_id, []).append((start_ns, calibrations.index(text)))
    readings = {}
    for day, part in pen.days.items():
        if part.weighing:
            fish = part.weighed
            middle = float(local_times(fish["utc_ns"], pen.site.zone).mean())
            if reading := reading_of(
                part.weighing, middle, _calibration_of(fish, starts_in), len(calibrations)
            ):
                readings[day] = reading
    return readings


def reading_of(
    weighing: Weighing, day: float, made_with: NDArray[np.int64], calibrations: int
) -> Reading | None:
    """`made_with` numbers each fish's calibration, among so many."""
    sample, weights, mean = weighing
    if not (errors := mean.errors):
        return None
    known = np.isfinite(sample.depth_m)
    return Reading(
        day=day,
        fish=len(weights),
        mass=mean.mass,
        sampling=errors.sampling,
        freedom=mean.effective_n - 1,
        time_offset=errors.time_offset,
        calibrations=np.bincount(made_with, weights * calibration_errors(sample), calibrations).astype(float),
        depth_m=float(np.average(sample.depth_m[known], weights=weights[known])) if known.any() else math.nan,
        lasting=math.hypot(errors.selection, errors.mass_model, errors.fitter),
    )


def full_days(readings: dict[date, Reading]) -> list[Reading]:
    return [each for each in readings.values() if each.fish >= FEWEST_FISH]


def _calibration_of(fish: NDArray[np.void], starts_in: dict[int, list[tuple[int, int]]]) -> NDArray[np.int64]:
    """A live source goes on through a restart, which may bring another calibration."""
    found = np.zeros(len(fish), np.int64)
    for source_id in np.unique(fish["source_id"]).tolist():
        for number, (start_ns, calibration) in enumerate(starts_in.get(source_id, [])):
            found[(fish["source_id"] == source_id) & ((fish["time_ns"] >= start_ns) | (number == 0))] = (
                calibration
            )
    return found
