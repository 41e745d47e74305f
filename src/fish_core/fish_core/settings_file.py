"""Reads settings from a YAML file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from fish_core.errors import SettingsError
from fish_core.settings import Declaration, reject_unknown


def read_settings(path: Path, known: Mapping[str, Declaration]) -> dict[str, Any]:
    """Values are read as flags are, not by YAML's guesses: `010` is ten. Paths start from its folder."""
    values: dict[str, Any] = {}
    for key, node in _entries(path):
        try:
            name = re.sub(r"[-\s]+", "_", str(key.value).strip().lstrip("-").lower())
            reject_unknown([name], known)
            if name in values:
                raise SettingsError(f"{name} is set twice. Keep one.")
            value = known[name].parse(yaml.constructor.BaseConstructor().construct_document(node))
        except (SettingsError, yaml.YAMLError) as error:
            raise SettingsError(f"{path}, line {key.start_mark.line + 1}: {error}") from None
        values[name] = path.parent / value if isinstance(value, Path) else value
    return values


def _entries(path: Path) -> list[tuple[yaml.Node, yaml.Node]]:
    remedy = "Write one `name: value` a line, with spaces rather than tabs."
    try:
        with path.open("rb") as file:
            document = yaml.compose(file, yaml.BaseLoader)
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(f"{path}, line {line}: {error.problem}. {remedy}") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    if document is not None and not isinstance(document, yaml.MappingNode):
        raise SettingsError(f"{path}: holds no settings. {remedy}")
    return list(document.value) if document else []
