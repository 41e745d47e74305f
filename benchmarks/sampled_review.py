"""How often the 95% interval of a sampled review holds the true total of a simulated season.

    python benchmarks/sampled_review.py

Each season has its own length, run, outages and counter (test/sampled_seasons.py). A person who counts right
does as many stretches as the page asks for. "plain" is the estimate ± 1.96 standard errors of the same
samples. Fails if a coverage is outside 92 to 98%.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from sampled_seasons import KINDS, reviewed, season

WANTED = (0.92, 0.98)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seasons", type=int, default=400, help="of each kind")
    parser.add_argument("--samples", type=int, default=6, help="reviews of each season")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    cases = [(name, kind, 0.0) for name, kind in KINDS.items()]
    cases.append(("blind hours, 30% added later", KINDS["blind hours"], 0.3))

    print("| seasons | direction | stretches | covered | plain | counter's error | bias | half-width |")
    print("|---|---|---|---|---|---|---|---|")
    coverages = []
    for number, (name, kind, later) in enumerate(cases):
        random, asked, errors, shares = np.random.default_rng([given.seed, number]), [], [], []
        for _ in range(given.seasons):
            true, counted = season(kind, random)
            stretches, results = reviewed(true, counted, random, given.samples, later)
            asked.append(stretches)
            errors.append(counted.sum(axis=1) / true.sum(axis=1) - 1)
            shares.append(results / true.sum(axis=1)[:, None])
        for way, direction in enumerate(("up", "down")):
            estimate, low, high, plain_low, plain_high = np.concatenate(shares)[:, way].T
            coverages.append(np.mean((low <= 1) & (high >= 1)))
            print(
                f"| {name} | {direction} | {np.median(asked):.0f} | {coverages[-1]:.1%} "
                f"| {np.mean((plain_low <= 1) & (plain_high >= 1)):.0%} "
                f"| {np.mean(errors, axis=0)[way]:+.0%} "
                f"| {estimate.mean() - 1:+.1%} | {np.median(high - low) / 2:.0%} |",
                flush=True,
            )
    if not WANTED[0] <= min(coverages) <= max(coverages) <= WANTED[1]:
        sys.exit("A coverage is outside 92 to 98%.")


if __name__ == "__main__":
    main()
