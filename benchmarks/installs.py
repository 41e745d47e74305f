"""Installs a wheel, and the repository by git, afresh, and runs both jobs outside the checkout.

python benchmarks/installs.py python3.10 python3.14
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
AFTER_THE_DEMO = (
    "report out/demo/results out/demo/pen --out both.html",
    "export out/demo/results --format xlsx --out ladder.xlsx",
    "export out/demo/pen --format eventmeasure --out pen_Lengths.txt",
)
OPENS_REVIEW = """
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from fishgauge.reviewing import serving
with serving(Path("out/demo/results"), reviewer="test") as server:
    assert b"<script" in build_opener(ProxyHandler({})).open(server.url).read()
"""


def run(*command: object, cwd: Path) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def try_install(python: str, package: str) -> str:
    """The demo's lines that set its results beside the truth."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(python, "-m", "venv", "env", cwd=folder)
        run("env/bin/python", "-m", "pip", "install", package, cwd=folder)
        said = run("env/bin/python", "-m", "fishgauge.demo", cwd=folder)
        for command in AFTER_THE_DEMO:
            run("env/bin/fishgauge", *command.split(), cwd=folder)
        run("env/bin/python", "-c", OPENS_REVIEW, cwd=folder)
    return "\n".join(
        line for line in said.splitlines() if line.startswith(("upstream", "downstream", "length"))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+")
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=Path(scratch))
        (wheel,) = Path(scratch).glob("*.whl")
        for python in parser.parse_args().pythons:
            for name, package in (("wheel", str(wheel)), ("git", f"git+{ROOT.as_uri()}")):
                version = run(python, "--version", cwd=ROOT).strip()
                print(f"{version}, {name}:\n{try_install(python, package)}", flush=True)


if __name__ == "__main__":
    main()
