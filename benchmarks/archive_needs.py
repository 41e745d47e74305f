"""A site's and an agency's needs in cores, hours and disk, from the rates that this machine shows.

python benchmarks/archive_needs.py
"""

import tempfile
import time
from pathlib import Path

import fishgauge
from archive_footage import simulated
from ladder_sets import folder_of, print_table

HOURS, PASSAGES, MBIT_S = 2000, 50_000, 2  # of one site's season
SEASONS = {"a site's season": 1, "an agency's 20 sites over 5 years": 100}
CORES = 64


def hours_per_hour(video: Path, out: Path) -> tuple[float, fishgauge.CountResult]:
    """Of one core, for each hour of footage."""
    started = time.process_time()
    result = fishgauge.count(video, out=out, upstream="left", threads=1)
    return (time.process_time() - started) / (result.watched_s + result.unusable_s), result


def bytes_in(out: Path) -> int:
    return sum(path.stat().st_size for path in out.rglob("*") if path.is_file())


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        hours_per_hour(simulated(folder / "warm.mp4", 3, (160, 120), 10), folder / "warm")
        rate, result = hours_per_hour(folder_of("composites") / "clear.mp4", folder / "busy")
        each_bytes = (bytes_in(folder / "busy") - bytes_in(folder / "warm")) / len(result.passages)
    print(f"1280x720 with fish about: {rate:.3f} core-hours an hour, {each_bytes / 1e3:.0f} kB a passage.")
    print(f"A season is {HOURS:,} hours at {MBIT_S} Mbit/s, with {PASSAGES:,} passages.\n")
    lines = [
        [
            name,
            f"{seasons * HOURS * rate:,.0f}",
            f"{seasons * HOURS * rate / 2:,.0f}",
            f"{seasons * HOURS * rate / CORES:,.1f}",
            f"{seasons * HOURS * 3600 * MBIT_S / 8e6:,.1f} TB",
            f"{seasons * PASSAGES * each_bytes / 1e9:,.1f} GB",
        ]
        for name, seasons in SEASONS.items()
    ]
    print_table([["", "core-hours", "hours on 2 cores", f"on {CORES}", "footage", "results"], *lines])


if __name__ == "__main__":
    main()
