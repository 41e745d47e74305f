"""Derives a node's parameters from the settings' declarations."""

from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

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
        name: known[name].parse(value if isinstance(value, list) else str(value))
        for name, value in given.items()
        if name in known and value not in (None, "", [])
    }
    for name, declared in known.items():
        value = values.get(name, None if declared.required else declared.default)
        if shown_as and name in shown_as and value is not None:
            value = shown_as[name](value)
        _declare(node, declared, value)
    return choose(owner, values)


def _declare(node: Node, declared: Declaration, value: Any) -> None:
    description = f"{declared.help} ({declared.unit})" if declared.unit else declared.help
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    if not isinstance(value, int | float):
        value = (value and declared.kind.text(value)) or ""
    node.declare_parameter(declared.name, value, descriptor, ignore_override=True)
