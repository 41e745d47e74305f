import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def lab():
    """The benchmark's scenes and measures, so that the tests check what it reports on."""
    return SimpleNamespace(
        **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/morais_experiments.py"))
    )
