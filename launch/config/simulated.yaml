# For ladder.launch.xml with no camera.

/**/counter:
  ros__parameters:
    site: simulated
    warm_up_s: 2                     # short, so that fish are followed at once

/**/simulator:
  ros__parameters:
    preset: clear                    # docs/simulator.md lists the others
    seed: 0
