"""Each setting is declared once, on a frozen dataclass. Flags, files and docs derive from that."""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from difflib import get_close_matches
from typing import Any, TypeVar, get_type_hints

from fish_core.errors import SettingsError
from fish_core.setting_kinds import Kind, kind_of


def setting(
    default: Any = MISSING, *, help: str, unit: str = "", within: tuple[float, float] | None = None
) -> Any:
    """Declare a field of a `Settings` class. With no default, the user must give it."""
    return field(default=default, metadata={"help": help, "unit": unit, "within": within})


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: Kind
    default: Any
    help: str
    unit: str
    within: tuple[float, float] | None

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def default_text(self) -> str:
        """Empty if there is none."""
        return "" if self.default in (MISSING, None, ()) else str(self.default)

    def parse(self, text: Any) -> Any:
        """The value that a user means by this text, or list of texts."""
        try:
            return self.checked(self.kind.parse(text))
        except (TypeError, ValueError):
            raise self._wrong(text) from None

    def checked(self, value: Any) -> Any:
        """The value in its declared type."""
        try:
            value = self.kind.check(value)
        except (TypeError, ValueError):
            raise self._wrong(value) from None
        if self.within and value is not None and not self.within[0] <= value <= self.within[1]:
            low, high = self.within
            raise SettingsError(f"{self.name} must be from {low:.10g} to {high:.10g}, not {value:.10g}.")
        return value

    def _wrong(self, value: Any) -> SettingsError:
        return SettingsError(f"{self.name} must be {self.kind.expected}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks its fields on construction."""

    def __post_init__(self) -> None:
        for name, declared in declarations(type(self)).items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    def as_text(self) -> dict[str, Any]:
        """Each value as a user would type it: text, a list of texts, or None."""
        return {name: d.kind.text(getattr(self, name)) for name, d in declarations(type(self)).items()}


Chosen = TypeVar("Chosen", bound=Settings)


def declarations(*classes: type) -> Mapping[str, Declaration]:
    found = {}
    for owner in classes:
        types = get_type_hints(owner)
        for each in fields(owner):
            found[each.name] = Declaration(
                each.name, kind_of(types[each.name]), each.default, **each.metadata
            )
    return found


def reject_unknown(names: Iterable[str], known: Mapping[str, Declaration]) -> None:
    for name in names:
        if name not in known:
            nearest = get_close_matches(name, known, n=1, cutoff=0.5)
            remedy = f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(known)}."
            raise SettingsError(f"There is no setting {name!r}. {remedy}")


def choose(owner: type[Chosen], values: Mapping[str, Any]) -> Chosen:
    """Build `owner` from those of the values that it declares."""
    known = declarations(owner)
    for name, declared in known.items():
        if declared.required and values.get(name) is None:
            raise SettingsError(f"{name} is not set. Give {declared.flag} as {declared.kind.expected}.")
    return owner(**{name: value for name, value in values.items() if name in known})
