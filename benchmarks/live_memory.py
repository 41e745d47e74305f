"""A million small images through the counter node, with clips on: its memory must stay flat.

    test/ros/workspace.sh python benchmarks/live_memory.py [--frames 1000000] [--fps 240]

The node examines 15 images for each second of their stamps, so a lower --fps is more work for each image.
Exit status 1 if memory grows, or an image or a fish is lost.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from fish_core.frames import NS_PER_S
from fish_runtime.store.reader import read_results
from live import usage
from live_feed import PERIOD_S, Feed

MAX_GROWTH = 0.03
CLIPS_GB = 0.002  # so that old clips are being removed for most of the run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--fps", type=int, default=240, choices=(15, 30, 60, 120, 240))
    options = parser.parse_args()
    fish = -(-options.frames // (PERIOD_S * options.fps))
    frames, memory_mb = fish * PERIOD_S * options.fps, []
    with tempfile.TemporaryDirectory() as out:
        feed = Feed(Path(out), options.fps)
        feed.start_counter(0, clips_gb=CLIPS_GB)
        began_s = time.monotonic()
        try:
            for tenth in range(1, 11):
                feed.send_until(frames * tenth // 10)
                feed.wait_for(feed.sent)
                memory_mb.append(usage(feed.counter)[0])
                print(f"{feed.sent:>9} images, {time.monotonic() - began_s:4.0f} s, {memory_mb[-1]:.1f} MB")
        finally:
            feed.stop_counter()
        with read_results(Path(out)) as store:
            totals = store.totals()
        clip_bytes = sum(path.stat().st_size for path in Path(out, "clips").rglob("*.clip.*"))
    growth, watched = max(memory_mb) / memory_mb[0] - 1, round(totals.usable_ns * options.fps / NS_PER_S)
    print(f"Memory grew {growth:.1%} after the first tenth. Clips take {clip_bytes / 1e6:.2f} MB.")
    print(f"{totals.upstream} of {fish} fish were counted, in the time of {watched} of {frames} images.")
    is_met = (
        growth < MAX_GROWTH
        and (totals.upstream, watched) == (fish, frames)
        and 0 < clip_bytes <= CLIPS_GB * 1e9
    )
    print("Targets met." if is_met else "Targets missed.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
