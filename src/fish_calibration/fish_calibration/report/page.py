"""The page that is written beside a rig file."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from fish_calibration.calibration import Calibration
from fish_calibration.report.charts import charts
from fish_calibration.report.figures import dropped_line

_MARK = '<meta name="generator" content="fishgauge calibrate">'
_STYLE = """
body{font:14px/1.4 system-ui,sans-serif;color:#1c2b33;max-width:62em;margin:1.5em auto;padding:0 1em}
h1{font-size:1.5em;margin:0}h2{font-size:1.1em;margin:1em 0 .3em}p,td,li{overflow-wrap:anywhere}
th{text-align:left;font-weight:600;padding-right:1.5em;vertical-align:top;white-space:nowrap}
.charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(24em,100%),1fr));
gap:.6em 2em;margin-top:1em}
figure{margin:0;break-inside:avoid}figcaption{font-weight:600}text{font-size:11px;fill:#456}
.key{margin:0;font-size:12px}.key span{margin-right:.9em;white-space:nowrap;display:inline-block}
.key i{display:inline-block;width:.8em;height:.8em;margin-right:.3em;print-color-adjust:exact}
.notes{background:#fff6df;padding:.5em 1em .5em 2em}@media print{body{zoom:.7;max-width:none}}
"""


def report_page(
    calibration: Calibration, title: str, figures: Mapping[str, str], notes: Sequence[str]
) -> str:
    rows = dict(figures)
    if calibration.held_out_px:
        rows["On views left out"] = "; ".join(
            f"{name} {px:.3f} px" for name, px in calibration.held_out_px.items()
        )
    table = "".join(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>" for name, text in rows.items())
    dropped = [dropped_line(each, len(calibration.cameras)) for each in calibration.dropped]
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><head><meta charset="utf-8">{_MARK}',
            '<meta name="viewport" content="width=device-width,initial-scale=1">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
            f"<h1>{escape(title)}</h1><table>{table}</table>",
            f'<ul class="notes">{_items(notes)}</ul>' if notes else "",
            f'<div class="charts">{"".join(charts(calibration))}</div>',
            f"<details><summary>What was dropped</summary><ul>{_items(dropped)}</ul></details>"
            if dropped
            else "",
            "</body></html>\n",
        ]
    )


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(500)


def _items(lines: Iterable[str]) -> str:
    return "".join(f"<li>{escape(line)}</li>" for line in lines)
