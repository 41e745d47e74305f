"""`python -m fishgauge` is the `fishgauge` command."""

from fishgauge.cli import main

main()
