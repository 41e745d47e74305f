# Copy this file, change what you need, and give it as config:=FILE. A misspelt parameter stops its node.
# The launch file's own arguments, such as calibration, out and source, are not read from here.
# docs/sizer-node.md and docs/driver-node.md list every parameter.

/**/sizer:
  ros__parameters:
    # site: Pen 4                    # by default, the name of the results folder
    # depth_m: 5                     # how deep the rig hangs, if no topic says
    # time_zone: Europe/Oslo
    # clips_gb: 5                    # the oldest clips go first; 0 saves none

    # A results folder keeps these once it holds results. To change one, choose another out:=.
    # mass_model: ours.yaml          # from fishgauge fit-mass
    # rig_pitch_deg: 20              # for a rig that looks up

    transport: auto                  # or raw, or compressed
    # offset_ms: 12.5                # if the diagnostics ask for it
    # synchronised: true             # only for cameras that are triggered together
    # queue_frames: 60               # each may take 25 MB at 1080p

/**/reporter:
  ros__parameters:
    classes: live                    # or gutted
    # stock: 150000                  # gives the biomass

/**/driver:
  ros__parameters:
    transport: raw                   # compressed, if the sizer is on another machine
    # video_size: 2560x800           # these three are asked of a V4L2 device
    # pixel_format: mjpeg
    # fps: 15                        # a folder of images needs this too
    # parent_frame: base_link
    # speed: 0.5                     # for a recording that the sizer cannot keep up with
