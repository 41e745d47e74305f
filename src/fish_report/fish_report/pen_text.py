"""A pen's summary in words."""

from collections.abc import Iterator

from fish_core.wording import clock
from fish_report.pen_summary import PenSummary, WeightClass

BAR_PERCENT = 2.5  # a mark


def summary_rows(pen: PenSummary) -> Iterator[tuple[str, str]]:
    """A label, which is empty where the last one goes on, and its text."""
    yield "Fish measured", str(pen.n)
    yield "Mean weight", _mean(pen)
    if (day := pen.latest_day) and day.n != pen.n:
        yield "Latest day", f"{day.date}: {day.n} fish, {_mean(day)}"
    if pen.reviews:
        yield "Reviews", f"{pen.reviews}, which these figures follow"
    if pen.errors_percent:
        errors = (
            f"{name.replace('_', ' ')} {sd:.1f}%" for name, sd in pen.errors_percent.items() if sd >= 0.05
        )
        yield "Errors (sd)", ", ".join(errors)
    if pen.uncorrected_mean_mass_g and pen.uncorrected_mean_mass_g != pen.mean_mass_g:
        yield (
            "Plain mean",
            f"{_grams(pen.uncorrected_mean_mass_g)} g, before the corrections for selection and depth",
        )
    if pen.mean_fork_length_mm:
        yield "Fork length", f"{pen.mean_fork_length_mm:.0f} mm on average"
    if pen.cv_percent is not None:
        yield "CV of weight", f"{pen.cv_percent:.1f}%"
    if pen.mean_mass_g:
        yield (
            "Condition",
            f"{pen.condition:.2f}" if pen.condition else "not known: the weights come from length alone",
        )
    if pen.biomass_kg:
        interval = (
            " (95%: {:.0f} to {:.0f})".format(*pen.biomass_interval_kg) if pen.biomass_interval_kg else ""
        )
        yield "Biomass", f"{pen.biomass_kg:.0f} kg{interval}, for a stock of {pen.stock}"
    if filled := [place for place, each in enumerate(pen.classes) if each.percent_of_fish]:
        yield "Classes", f"{pen.classes_of + ' weight':<16} of fish  of weight"
        yield from (("", _class(each)) for each in pen.classes[filled[0] : filled[-1] + 1])
    yield "Refused", str(pen.refused)
    yield from (("", f"{number} {reason}") for reason, number in pen.refusals.items())
    if pen.rig_depth_m:
        yield "Rig depth", " to ".join(f"{depth:g}" for depth in sorted(set(pen.rig_depth_m))) + " m"
    if pen.watched_s or pen.unusable_s:
        yield "Time watched", clock(pen.watched_s)
        yield "Time unusable", clock(pen.unusable_s)
    for name, sampling in pen.samplings.items():
        yield "Sampling", f"{name}: {sampling.n} fish, {_mean(sampling)}"


def _mean(pen: PenSummary) -> str:
    if pen.mean_mass_g is None:
        return "not known"
    if pen.mean_mass_interval_g is None:
        return f"{_grams(pen.mean_mass_g)} g live (too few fish for an interval)"
    return "{} g live (95%: {} to {})".format(*map(_grams, (pen.mean_mass_g, *pen.mean_mass_interval_g)))


def _grams(grams: float) -> str:
    return f"{grams:.0f}" if grams >= 100 else f"{grams:.1f}"


def class_name(each: WeightClass) -> str:
    return f"{each.from_g / 1000:g}" + ("+" if each.to_g is None else f"-{each.to_g / 1000:g}") + " kg"


def _class(each: WeightClass) -> str:
    span = class_name(each)
    bar = "#" * round(each.percent_of_fish / BAR_PERCENT)
    return f"{span:<16}{each.percent_of_fish:7.1f}%{each.percent_of_weight:10.1f}%  {bar}".rstrip()
