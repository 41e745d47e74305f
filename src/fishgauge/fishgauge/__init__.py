"""Count fish passing a fish-ladder window."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fish_core.errors import FishgaugeError

if TYPE_CHECKING:
    from fishgauge.counting import count
    from fishgauge.pictures import preview
    from fishgauge.result import CountResult

__version__ = "0.1.0"
__all__ = ["CountResult", "FishgaugeError", "__version__", "count", "preview"]

_HOMES = {"count": "counting", "preview": "pictures", "CountResult": "result"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` loads no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fishgauge' has no attribute {name!r}")
    return getattr(import_module(f"fishgauge.{_HOMES[name]}"), name)
