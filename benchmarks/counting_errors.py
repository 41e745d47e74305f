"""Identities, the worst scene, and every error on ladder-composites with its cause.

python benchmarks/counting_errors.py
"""

import tempfile
from pathlib import Path

from ladder_identities import exported, idf1, judged_passages
from ladder_sets import UPSTREAM, count, folder_of, print_table, rows


def worst_scene(results: Path) -> str:
    errors = {}
    for true in rows(folder_of("composites") / "counts.csv"):
        ways = [row["direction"] for row in rows(results / "passages.csv") if row["source"] == true["clip"]]
        wanted = {way: int(true[way]) for way in ("upstream", "downstream")}
        errors[true["clip"]] = sum(abs(ways.count(way) - n) for way, n in wanted.items()) / sum(
            wanted.values()
        )
    return "{}, {:.1%}".format(*max(errors.items(), key=lambda entry: entry[1]))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch)
        count(folder_of("composites"), UPSTREAM["composites"], results)
        scenes = list(exported(results))
        print(f"IDF1 {idf1(scenes):.3f}; worst scene {worst_scene(results)}")
        errors = [
            [scene[0], row["frame"], row["direction"], cause, row.get("confidence", "missed")]
            for scene in scenes
            for cause, row in judged_passages(results, *scene)
            if cause != "right"
        ]
    print_table([["scene", "frame", "direction", "cause", "confidence"], *errors])


if __name__ == "__main__":
    main()
