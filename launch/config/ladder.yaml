# Copy this file, change what you need, and give it as config:=FILE. A misspelt parameter stops its node.
# upstream, out, source and use_sim_time are the launch file's arguments, and are not read from here.
# docs/counter-node.md and docs/driver-node.md list every parameter.

/**/counter:
  ros__parameters:
    # site: Mill weir                # by default, the name of the results folder
    # latitude: 63.43                # the folder remembers these until they are given again
    # longitude: 10.39
    # time_zone: Europe/Oslo
    # recording: continuous          # lets the report make up for downtime
    # clips_gb: 5                    # the oldest clips go first; 0 saves none

    # A results folder keeps these once it holds results. To change one, choose another out:=.
    # window_width_mm: 800           # gives lengths in metres
    # roi: 0,40,640,360              # count only here: x,y,width,height in pixels
    # mask: ["0,0,220,24"]           # ignore these, such as a burnt-in clock
    # warm_up_s: 20                  # images are held this long at each start, and then counted

    transport: auto                  # or raw, or compressed
    reliability: auto                # or reliable, or best_effort
    # queue_frames: 60               # each may take 12 MB at 1080p
    # silent_after_s: 3              # raise it for a camera that sends less than an image a second

/**/driver:
  ros__parameters:
    transport: raw                   # compressed, if the counter is on another machine
    # video_size: 1920x1080          # these three are asked of a V4L2 device
    # pixel_format: mjpeg
    # fps: 30                        # a folder of images needs this too
    # camera_info_url: file:///home/weir/camera.yaml
    # parent_frame: base_link
    # loop: true                     # for a recording
