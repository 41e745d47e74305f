"""Reads settings from a YAML file."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from fish_core import limits
from fish_core.errors import SettingsError
from fish_core.settings import Declaration, reject_unknown


def read_settings(path: Path, known: Mapping[str, Declaration]) -> dict[str, Any]:
    """Values are read as flags are, not by YAML's guesses: `010` is ten. Paths start from its folder."""
    values: dict[str, Any] = {}
    text = _text(path)
    for key, node in _entries(path, text):
        try:
            name = re.sub(r"[-\s]+", "_", str(key.value).strip().lstrip("-").lower())
            reject_unknown([name], known)
            if name in values:
                raise SettingsError(f"{name} is set twice. Keep one.")
            value = known[name].parse(yaml.constructor.BaseConstructor().construct_document(node))
            if isinstance(value, str | Path) and _is_cut_by_a_number_sign(node, text):
                raise SettingsError(
                    f"{name} ends at the #, which starts a comment. "
                    "Put the value in quotes, or a space after the #."
                )
        except (SettingsError, yaml.YAMLError) as error:
            raise SettingsError(f"{path}, line {key.start_mark.line + 1}: {error}") from None
        values[name] = path.parent / value if isinstance(value, Path) else value
    return values


def _is_cut_by_a_number_sign(node: yaml.Node, text: str) -> bool:
    """`Pen #3` and `Pen #4` would be one pen."""
    is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
    return is_plain and bool(re.match(r" #\d", text[node.end_mark.index :]))


def _text(path: Path) -> str:
    try:
        limits.SETTINGS.check(path)
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise _not_text(path) from error
    if not text.strip():
        raise SettingsError(f"{path}: is empty. Save it again, or leave out --config.")
    return text.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page or a message


def _not_text(path: Path) -> SettingsError:
    return SettingsError(f"{path}: this is not UTF-8 text. Save it as UTF-8.")


def _entries(path: Path, text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    remedy = "Write one `name: value` a line, with spaces rather than tabs."
    try:
        document = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(f"{path}, line {line}: {error.problem}. {remedy}") from error
    except yaml.YAMLError as error:
        raise _not_text(path) from error
    if document is not None and not isinstance(document, yaml.MappingNode):
        raise SettingsError(f"{path}: holds no settings. {remedy}")
    return list(document.value) if document else []
