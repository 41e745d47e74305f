"""Each setting is declared once, on a frozen dataclass. Flags, files and docs derive from that."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from fish_core.errors import SettingsError


@dataclass(frozen=True)
class Spec:
    help: str
    unit: str = ""
    within: tuple[float, float] | None = None


def setting(
    default: Any = MISSING, *, help: str, unit: str = "", within: tuple[float, float] | None = None
) -> Any:
    """Declare a field of a `Settings` class. With no default, the user must give it."""
    return field(default=default, metadata={"spec": Spec(help, unit, within)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks its fields on construction."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            spec: Spec = declared.metadata["spec"]
            value = getattr(self, declared.name)
            if spec.within and value is not None and not spec.within[0] <= value <= spec.within[1]:
                low, high = spec.within
                raise SettingsError(f"{declared.name} must be from {low:g} to {high:g}, not {value}.")
