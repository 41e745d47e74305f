"""The command line. Heavy libraries are imported only by the command that needs them."""

import gc
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

import fishgauge
from fishgauge import commands, terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.options import COUNT_SETTINGS, gather

INCOMPLETE, REFUSED, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fishgauge {fishgauge.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Count fish passing a fish-ladder window, from video."""


@app.command()
@with_flags(COUNT_SETTINGS)
def count(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help="Videos, ROS bags, or folders of those or of images.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags override it.")
    ] = None,
    video: Annotated[
        bool, typer.Option("--video", help="Also write the footage with its tracks drawn on.")
    ] = False,
    show_likelihood: Annotated[
        bool, typer.Option("--show-likelihood", help="As --video, with the likelihood map beside it.")
    ] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Only draw roi, masks, line and upstream arrow on one frame.")
    ] = False,
    **flags: Any,
) -> None:
    """Count the fish that pass up and down in recordings.

    Running it again finishes what is left, and counts nothing twice.
    """
    settings = parse_flags(flags, COUNT_SETTINGS)
    if preview:
        path = fishgauge.preview(inputs, out=out, config=config, **settings)
        terminal.say(f"Wrote {path}. Nothing was counted.")
        return
    chosen, how = gather(config, settings)
    try:
        with terminal.progress() as progress:
            from fishgauge.counting import count_into

            result = count_into(out, inputs, chosen, how, video, show_likelihood, progress)
    except KeyboardInterrupt:
        terminal.warn("Stopped. What was finished is saved; run the same command to do the rest.")
        raise typer.Exit(INTERRUPTED) from None
    terminal.summarise(result)
    raise typer.Exit(INCOMPLETE if result.problems else 0)


def _add_commands() -> None:
    for found in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{found.name}").app)


_add_commands()


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or it starts a pool that we would never use
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # we name damaged images ourselves
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    try:
        app(prog_name="fishgauge")
    except fishgauge.FishgaugeError as error:
        terminal.warn(f"Error: {error}")
        sys.exit(REFUSED)
    finally:
        gc.freeze()  # spares a last sweep of numba's objects on the way out
