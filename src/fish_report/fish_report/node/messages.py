"""A pen's summary as a message."""

import math

from fish_msgs import msg

from fish_report.pen_summary import PenSummary

KG_PER_G = M_PER_MM = 1e-3


def summary_message(pen: PenSummary, sampling: str) -> msg.PenSummary:
    return msg.PenSummary(
        sampling=sampling,
        n=pen.n,
        n_weighed=pen.n_weighed,
        mean_mass_kg=_number(pen.mean_mass_g, KG_PER_G),
        mean_mass_interval_kg=_span(pen.mean_mass_interval_g, KG_PER_G),
        uncorrected_mean_mass_kg=_number(pen.uncorrected_mean_mass_g, KG_PER_G),
        mean_fork_length_m=_number(pen.mean_fork_length_mm, M_PER_MM),
        cv_percent=_number(pen.cv_percent),
        condition=_number(pen.condition),
        biomass_kg=_number(pen.biomass_kg),
        biomass_interval_kg=_span(pen.biomass_interval_kg),
        classes_of=pen.classes_of,
        class_from_kg=[_number(each.from_g, KG_PER_G) for each in pen.classes],
        class_percent_of_fish=[each.percent_of_fish for each in pen.classes],
        class_percent_of_weight=[each.percent_of_weight for each in pen.classes],
        refusal_reasons=list(pen.refusals),
        refusal_counts=list(pen.refusals.values()),
        rig_depth_m=_span(pen.rig_depth_m),
        watched_s=_number(pen.watched_s),
        unusable_s=_number(pen.unusable_s),
        cautions=pen.cautions,
    )


def _number(value: float | None, scale: float = 1) -> float:
    return math.nan if value is None else round(float(value) * scale, 6)


def _span(ends: tuple[float, float] | None, scale: float = 1) -> list[float]:
    return [_number(end, scale) for end in ends or (None, None)]
