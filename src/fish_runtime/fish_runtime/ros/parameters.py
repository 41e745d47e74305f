"""Derives a node's parameters from the settings' declarations."""

from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from fish_core.errors import SettingsError
from fish_core.settings import Chosen, Declaration, choose, declarations, reject_unknown


def read_settings(
    node: Node, owner: type[Chosen], shown_as: Mapping[str, Callable[[str], str]] | None = None
) -> Chosen:
    """`shown_as` hides a secret from whoever asks the node for its parameters."""
    known = declarations(owner)
    # rclpy's public way to list these would also publish them, passwords and all.
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    reject_unknown(
        [name for name in given if not node.has_parameter(name) and not name.startswith("qos_overrides.")],
        known,
    )
    values = {
        name: _parsed(known[name], value)
        for name, value in given.items()
        if name in known and value not in (None, "", [])
    }
    for name, declared in known.items():
        value = values.get(name, None if declared.required else declared.default)
        if shown_as and name in shown_as and value is not None:
            value = shown_as[name](value)
        _declare(node, declared, value)
    return choose(owner, values)


def _parsed(declared: Declaration, value: Any) -> Any:
    """ROS has already read 2024.10 as 2024.1, and a list is not quoted back, as it may hold a password."""
    if declared.kind.label in ("NAME", "PATH") and isinstance(value, float | bool | list):
        raise SettingsError(
            f"{declared.name} must be one text, but ROS read it as a {type(value).__name__}. "
            f"Put it in quotes: -p \"{declared.name}:='...'\"."
        )
    return declared.parse(value if isinstance(value, list) else str(value))


def _declare(node: Node, declared: Declaration, value: Any) -> None:
    description = f"{declared.help} ({declared.unit})" if declared.unit else declared.help
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    if not isinstance(value, int | float):
        value = (value and declared.kind.text(value)) or ""
    node.declare_parameter(declared.name, value, descriptor, ignore_override=True)
