"""Derives a command's flags from the settings' declarations."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import typer

from fish_core.settings import Declaration

Command = TypeVar("Command", bound=Callable[..., None])


def with_flags(known: Mapping[str, Declaration]) -> Callable[[Command], Command]:
    """Show a command's `**flags` to typer as one option a setting. They arrive as text, or as None."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        derived = [_parameter(declared) for declared in known.values()]
        command.__dict__["__signature__"] = signature.replace(parameters=own + derived)
        command.__annotations__.update({each.name: each.annotation for each in derived})
        return command

    return decorate


def parse_flags(flags: Mapping[str, Any], known: Mapping[str, Declaration]) -> dict[str, Any]:
    """The settings that the user gave."""
    return {name: known[name].parse(text) for name, text in flags.items() if text not in (None, [])}


def _parameter(declared: Declaration) -> inspect.Parameter:
    notes = [
        declared.unit,
        f"default {declared.default_text}" * bool(declared.default_text),
        "required" * declared.required,
    ]
    note = ", ".join(filter(None, notes))
    option = typer.Option(
        declared.flag,
        metavar=declared.kind.label,
        help=f"{declared.help} ({note})" if note else declared.help,
        show_default=False,
    )
    annotation = (
        Annotated[list[str] | None, option] if declared.kind.repeated else Annotated[str | None, option]
    )
    return inspect.Parameter(
        declared.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
