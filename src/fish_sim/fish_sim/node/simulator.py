"""`ros2 run fish_sim simulator`."""

import math

from fish_camera.live.playback import Playback
from fish_camera.node.rig import Rig
from fish_core.errors import SettingsError
from fish_runtime.ros.parameters import read_settings
from fish_runtime.ros.shell import Shell, run_node
from fish_sim.ladder.presets import random_ladder
from fish_sim.settings import SimulatorSettings


def main() -> None:
    run_node("simulator", _simulate)


def _simulate(shell: Shell) -> None:
    chosen = read_settings(shell.node, SimulatorSettings)
    try:
        ladder = random_ladder(
            chosen.preset,
            chosen.seed,
            chosen.duration_s or math.inf,
            size=(chosen.width, chosen.height),
            fps=chosen.fps,
            upstream=chosen.upstream,
        )
    except ValueError as error:
        raise SettingsError(str(error)) from error
    Rig(shell, chosen, [Playback("simulated ladder", ladder.frames, chosen.speed)]).run()
