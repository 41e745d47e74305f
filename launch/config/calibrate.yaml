# Copy this file, change what you need, and give it as config:=FILE. A misspelt parameter stops its node.
# The launch file's own arguments, such as board, out and source, are not read from here.
# docs/calibration-node.md and docs/driver-node.md list every parameter.

/**/calibrator:
  ros__parameters:
    model: auto                      # or pinhole, fisheye or flat_port
    # water: salt                    # needed to use the calibration in other water later
    # glass_mm: 10                   # a flat port's thickness

/**/driver:
  ros__parameters:
    transport: raw
    # video_size: 2560x800           # calibrate at the size that you will measure at
    # pixel_format: mjpeg
    # fps: 15                        # a folder of images needs this too
