"""Fits each form of law that a sample can bear, and chooses among them."""

from dataclasses import dataclass

import numpy as np

from fish_core.errors import ModelError
from fish_pdm import truss
from fish_pdm.mass.law import DEPTH, LENGTH
from fish_pdm.mass.regression import Fitted, fit_law
from fish_pdm.mass.sample import Sample
from fish_pdm.mass.settings import FitMassSettings

FEWEST_FISH, FISH_PER_DIMENSION = 12, 3  # so 15 for length alone, and 78 with depth and the whole truss
REACH = 1.25  # in length, which is half or twice the weight
SIZE_POWERS = (2.2, 3.9)  # weight goes with about the cube of size
LEAST_SCATTER = 0.005
CLEARLY = 1.5  # standard errors


@dataclass(frozen=True, eq=False)
class Choice:
    form: str
    fits: dict[str, Fitted]  # by form, the simplest first
    notes: list[str]


def choose_law(sample: Sample, settings: FitMassSettings, source: str) -> Choice:
    distances = [name for name in truss.NAMES if name in sample.sizes_cm]
    depth = [DEPTH] if DEPTH in sample.sizes_cm else []
    forms = {
        "length": [LENGTH],
        "depth": depth and [LENGTH, DEPTH],
        "truss": distances and [LENGTH, *depth, *distances],
    }
    if settings.form != "auto" and not forms[settings.form]:
        example = DEPTH if settings.form == "depth" else truss.NAMES[-1]
        raise ModelError(f"The {settings.form} form needs more columns, such as {example}_mm. Add them.")

    fits, notes = {}, []
    for form, names in forms.items():
        needed = FEWEST_FISH + FISH_PER_DIMENSION * len(names)
        if names and len(sample.grams) >= needed:
            sizes = {name: sample.sizes_cm[name] for name in names}
            if form == "length":
                _check_growth(sample)
            fits[form] = fit_law(sizes, sample.grams, source, settings.stock_error_percent / 100, REACH)
        elif names:
            notes.append(f"The {form} form needs {needed} fish, and there are {len(sample.grams)}.")
            if form in ("length", settings.form):
                raise ModelError(f"{notes[-1]} Weigh more.")
    if min(fit.law.scatter for fit in fits.values()) < LEAST_SCATTER:
        raise ModelError(
            "The weights follow exactly from the sizes, so they were computed. Give weighed ones."
        )

    best = "length"
    for form, fit in fits.items():
        gains = fits[best].held_out ** 2 - fit.held_out**2
        if gains.mean() > CLEARLY * gains.std(ddof=1) / np.sqrt(len(gains)):
            best = form
    return Choice(best if settings.form == "auto" else settings.form, fits, notes)


def _check_growth(sample: Sample) -> None:
    (spread, together), _ = np.cov(np.log([sample.sizes_cm[LENGTH], sample.grams]))
    if not SIZE_POWERS[0] * spread < together < SIZE_POWERS[1] * spread or spread < 1e-6:
        raise ModelError(
            "Weight does not go with about the cube of length in this sample. "
            "Add smaller and larger fish, and check that each weight is in its own fish's row."
        )
