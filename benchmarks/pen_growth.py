"""How often the 95% intervals of growth, forecasts and corrections hold the truth, on made-up pens.

    python benchmarks/pen_growth.py

A pen grows at a known TGC through a season's temperatures. Each trial draws its fish, and the errors that the
intervals are told of: some for all days, some for each calibration, and some for each day. It exits with 1 if
any interval covers less than 92% of the time.
"""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from pen_trials import CASES, FIGURES, coverage

LEAST_COVERED = 0.92


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials, worst = parser.parse_args().trials, 1.0
    print(f"| case | {' | '.join(FIGURES)} | forecasts given |\n" + "|---" * (len(FIGURES) + 2) + "|")
    for seed, (name, case) in enumerate(CASES.items()):
        found = coverage(case, trials, seed)
        cells = [f"{found[figure][0]:.1%} ±{found[figure][1]:.2g}" for figure in FIGURES]
        print(f"| {name} | {' | '.join(cells)} | {found['days to target'][2] / trials:.0%} |", flush=True)
        worst = min(worst, *(each[0] for each in found.values()))
    return int(worst < LEAST_COVERED)


if __name__ == "__main__":
    sys.exit(main())
