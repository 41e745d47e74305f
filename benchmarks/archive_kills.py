"""Kills `fishgauge count` at random moments, and resumes it. It fails unless all ends as one clean run does.

python benchmarks/archive_kills.py [--kills 50] [--modes 1 2 dask]
"""

import argparse
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import archive_footage
from archive_footage import cut, looped, simulated
from ladder_sets import print_table

SEGMENT_S = 20
WATCHED = """
    SELECT path, start_ns, end_ns, frames FROM segments JOIN sources ON id = source_id
    UNION ALL SELECT path, usable, NULL, sum(end_ns - start_ns) FROM effort JOIN sources ON id = source_id
    GROUP BY 1, 2 ORDER BY 1, 2, 3"""


def make_archive(folder: Path) -> Path:
    """One camera's long file, and another's short ones that abut."""
    clip = simulated(folder / "clip.mp4", 60, (160, 120), 5, "rush")
    looped(clip, folder / "archive" / "east" / "long.mp4", 2)
    cut(clip, sorted(random.Random(0).sample(range(1, 300), 9)), folder / "archive" / "west" / "day", 18)
    return folder / "archive"


def start(archive: Path, out: Path, flags: list[str]) -> subprocess.Popen[bytes]:
    line = [sys.executable, archive_footage.__file__, SEGMENT_S, "count", archive, "--out", out]
    line += ["--upstream", "left", "--warm-up-s", 3, *flags]
    return subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def timed(archive: Path, out: Path, flags: list[str]) -> float:
    started = time.perf_counter()
    if start(archive, out, flags).wait():
        sys.exit(f"The run into {out.name} failed.")
    return time.perf_counter() - started


def results(out: Path) -> list[object]:
    with closing(sqlite3.connect(out / "results.db")) as db:
        stored = [db.execute(query).fetchall() for query in (WATCHED, "PRAGMA integrity_check")]
    return [*stored, *((out / name).read_bytes() for name in ("passages.csv", "tracks.csv"))]


def killed(archive: Path, folder: Path, flags: list[str], kills: int) -> list[Path]:
    """Each folder is resumed until a run outlives its kill, and then another is begun."""
    whole_s, idle_s = (timed(archive, folder / "0", flags) for _ in range(2))
    chance, outs = random.Random(0), [folder / "0"]
    for out in (folder / str(number) for number in count(1)):
        outs.append(out)
        while kills:
            run = start(archive, out, flags)
            try:
                if run.wait(chance.uniform(0.6 * idle_s, idle_s + 0.25 * (whole_s - idle_s))):
                    sys.exit("A resumed run failed.")
                break
            except subprocess.TimeoutExpired:
                run.kill()
                run.wait()
                kills -= 1
        if not kills:
            timed(archive, out, flags)
            break
    return outs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--modes", nargs="+", default=["1", "2", "dask"], help="numbers of threads, or dask")
    args = parser.parse_args()
    lines = []
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        archive = make_archive(Path(scratch))
        timed(archive, Path(scratch, "clean"), ["--threads", "1"])
        clean = results(Path(scratch, "clean"))
        for mode in args.modes:
            flags = ["--threads", mode]
            if mode == "dask":
                from distributed import LocalCluster

                local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
                cluster = stack.enter_context(LocalCluster(n_workers=2, threads_per_worker=1, **local))
                flags = ["--scheduler", cluster.scheduler_address]
                timed(archive, Path(scratch, "warm"), flags)
            outs = killed(archive, Path(scratch, mode), flags, args.kills)
            lines.append(
                [mode, str(args.kills), str(len(outs)), str(sum(results(out) != clean for out in outs))]
            )
        passages = len(Path(scratch, "clean", "passages.csv").read_text().splitlines()) - 1
    print_table(
        [
            ["workers", "kills", "folders finished", f"that differ from a clean run ({passages} passages)"],
            *lines,
        ]
    )
    sys.exit(not passages or any(line[-1] != "0" for line in lines))


if __name__ == "__main__":
    main()
