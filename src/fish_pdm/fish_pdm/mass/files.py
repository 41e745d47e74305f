"""A mass model's file: versioned YAML, which a person can also write from a published law."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from fish_core import limits
from fish_core.errors import ModelError
from fish_pdm.mass.law import PowerLaw
from fish_runtime.outputs import replacing

MARK, FORMAT = "fishgauge_mass_model", 1
_HEADING = "# Weight in g = coefficient x the product of each dimension in cm to its exponent.\n"
_REMEDY = "Correct it, or write it again with `fishgauge fit-mass`."


def read_law(path: Path) -> PowerLaw:
    limits.MASS_MODEL.check(path)
    try:
        stored = yaml.load(path.read_bytes(), yaml.BaseLoader)
        if not isinstance(stored, dict) or MARK not in stored:
            raise ModelError(f"It is not a mass model, which begins `{MARK}: {FORMAT}`.")
        if float(stored[MARK]) != FORMAT:
            raise ModelError(f"It has format {stored[MARK]}, and this fishgauge reads format {FORMAT}.")
        return PowerLaw(
            source=str(stored.get("source", path.name)),
            coefficient=float(stored["coefficient"]),
            exponents={name: float(power) for name, power in stored["exponents"].items()},
            lengths_cm=_range(stored["lengths_cm"]),
            proportions={name: _range(ends) for name, ends in (stored.get("proportions") or {}).items()},
            scatter=float(stored["scatter"]),
            shared_error=float(stored["shared_error"]),
            usual_depth=float(stored["usual_depth"]) if "usual_depth" in stored else None,
        )
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except yaml.YAMLError as error:
        raise ModelError(f"{path}: is not YAML. {_REMEDY}") from error
    except KeyError as error:
        raise ModelError(f"{path}: has no {error.args[0]}. {_REMEDY}") from error
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: a value is of the wrong kind ({error}). {_REMEDY}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error} {_REMEDY}") from None


def write_law(law: PowerLaw, path: Path, record: Mapping[str, Any]) -> None:
    """`record` tells people how the law was fitted, and is not read back."""
    stored = {
        MARK: FORMAT,
        **{name: value for name, value in vars(law).items() if value is not None},
        **record,
    }
    text = yaml.safe_dump(stored, sort_keys=False, default_flow_style=None, allow_unicode=True)
    with replacing(path) as draft:
        draft.write_text(_HEADING + text, encoding="utf-8")


def _range(ends: Any) -> tuple[float, float]:
    if not isinstance(ends, list) or len(ends) != 2:
        raise ValueError(f"{ends!r} is not [low, high]")
    return float(ends[0]), float(ends[1])
