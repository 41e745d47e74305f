"""Kills the counter node at random moments, and starts it again on footage that has gone back a little.

    test/ros/workspace.sh python benchmarks/live_kills.py [--kills 50]

Exit status 1 if a passage that was published is not in results.db, or a fish is there twice. A fish that was
in view at a kill may be lost; how many were is printed.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from fish_core.frames import NS_PER_S
from fish_runtime.store.reader import read_results
from live_feed import PERIOD_S, ZERO_NS, Feed

FPS = 15
PERIOD = PERIOD_S * FPS  # in images


def stored(out: Path) -> set[tuple[int, int]]:
    with read_results(out) as store:
        sources = [source.id for _, source in store.named_sources()]
        return {(each.track_id, each.time_ns) for source in sources for each in store.passages(source)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    kills, random = parser.parse_args().kills, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        out, at, lost = Path(folder), 0, set[tuple[int, int]]()
        feed = Feed(out, FPS)
        feed.hear_passages()
        for _ in range(kills):
            feed.start_counter(at)
            moment = at + int(random.integers(5 * PERIOD))
            feed.send_until(moment + PERIOD)  # so that it is at work when it is killed
            feed.wait_for(moment)
            time.sleep(random.uniform(0, 0.01))
            feed.counter.kill()
            feed.counter.wait()
            for _ in range(20):
                feed.listen(0.01)
            lost |= feed.published - stored(out)
            at = max(0, moment - int(random.integers(2 * PERIOD)))
        feed.start_counter(at)
        feed.send_until((fish := at // PERIOD + 8) * PERIOD)
        feed.wait_for(feed.sent)
        feed.stop_counter()
        passages = stored(out)
    counts = Counter((time_ns - ZERO_NS) // (PERIOD_S * NS_PER_S) for _, time_ns in passages)
    lost, twice = lost | (feed.published - passages), sum(count > 1 for count in counts.values())
    print(f"{kills} kills: of {len(feed.published)} passages published, {len(lost)} were lost.")
    print(f"Of {fish} fish, {twice} were counted twice, and {fish - len(counts)} not at all.")
    is_met = feed.published and not lost and not twice and fish - len(counts) <= kills
    print("Targets met." if is_met else "Targets missed.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
