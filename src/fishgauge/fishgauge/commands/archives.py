"""The switches that `count` and `measure` share."""

from typing import Annotated

import typer

Watch = Annotated[bool, typer.Option("--watch", help="Follow the folders as videos come, until Ctrl-C.")]
Recount = Annotated[
    bool,
    typer.Option(
        "--recount", help="Do these inputs again, with any new settings. Reviews and site facts stay."
    ),
]
