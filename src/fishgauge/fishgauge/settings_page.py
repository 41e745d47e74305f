"""Prints docs/settings.md, from the declarations."""

from fish_core.settings import Declaration
from fishgauge.options import COUNT_SETTINGS

_PAGE = """\
# Settings

<!-- Written by `make docs`. To change a row, edit its declaration. -->

Each setting is a flag (`--window-width-mm 800`), a Python keyword (`window_width_mm=800`) and a key in a
YAML file given with `--config`. Flags and keywords override the file.

```yaml
upstream: left
window_width_mm: 800
roi: 0,40,640,360
mask:
  - 0,380,220,20
  - 560,40,80,30
```

A `width` is the length of the picture, or of `roi`, along the flow. Boxes are in pixels from the top left of
the picture as a player shows it. A path in the file starts from the file's folder. An unknown name, a name
given twice, and a value of the wrong kind or out of range are errors.

All but `threads` tie the output folder: see [running again](counting.md#running-again).

| name | value | default | unit | meaning |
|---|---|---|---|---|
"""


def page() -> str:
    return _PAGE + "".join(map(_row, COUNT_SETTINGS.values()))


def _row(declared: Declaration) -> str:
    value = declared.kind.label.lower().replace("|", ", ")
    if declared.within:
        value += ", {:.10g} to {:.10g}".format(*declared.within)
    default = "required" if declared.required else declared.default_text
    return f"| `{declared.name}` | {value} | {default} | {declared.unit} | {declared.help} |\n"


if __name__ == "__main__":
    print(page(), end="")
