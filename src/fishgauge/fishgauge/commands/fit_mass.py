"""fishgauge fit-mass"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.model_options import FIT_MASS_SETTINGS

app = typer.Typer()


@app.command()
@with_flags(FIT_MASS_SETTINGS)
def fit_mass(
    sample: Annotated[
        Path,
        typer.Argument(
            metavar="SAMPLE",
            help="A CSV of weighed fish, with fork_length_mm, mass_g and perhaps body_depth_mm and truss "
            "distances. Other units, such as _cm and _kg, will do.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write, as NAME.yaml.")],
    **flags: Any,
) -> None:
    """Fit a mass model to your own weighed fish, and cross-validate it."""
    from fishgauge import mass_fitting

    choice = mass_fitting.fit_mass(sample, out=out, **parse_flags(flags, FIT_MASS_SETTINGS))
    for note in choice.notes:
        terminal.warn(f"Note: {note}")
    chosen = choice.fits[choice.form]
    powers = " ".join(f"{name}^{power:.3f}" for name, power in chosen.law.exponents.items())
    terminal.say(f"{'Fish':<15}{len(chosen.held_out)}")
    for form, fit in choice.fits.items():
        mark = " (chosen)" * (fit is chosen)
        terminal.say(f"{'By ' + form:<15}{fit.error:.1%} mean error on fish left out of the fit{mark}")
    terminal.say(f"{'Law':<15}g = {chosen.law.coefficient:.4g} {powers}, in cm")
    terminal.say(f"{'Covers':<15}" + "fork lengths of {:.0f} to {:.0f} cm".format(*chosen.law.lengths_cm))
    terminal.say(f"{'Shared error':<15}{chosen.law.shared_error:.1%} of a pen's mean weight (sd)")
    terminal.say(f"{'Model':<15}{out} (give it to `measure` as --mass-model)")
