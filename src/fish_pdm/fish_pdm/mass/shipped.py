"""The laws that come with fishgauge. training/shape/mass_laws.py derives them, and each names its source."""

from functools import partial
from pathlib import Path

from fish_pdm.mass.files import read_law

LAWS = Path(__file__).parent

salmon = partial(read_law, LAWS / "salmon.yaml")
salmon_length = partial(read_law, LAWS / "salmon-length.yaml")
bull_trout = partial(read_law, LAWS / "bull-trout.yaml")
lake_trout = partial(read_law, LAWS / "lake-trout.yaml")
