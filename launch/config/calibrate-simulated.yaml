# For calibrate.launch.xml with no cameras. The rig is the one that cage.launch.xml simulates.

/**/calibrator:
  ros__parameters:
    water: salt
    glass_mm: 8

/**/simulator:
  ros__parameters:
    seed: 0
    width: 640
    height: 400
    fps: 8
