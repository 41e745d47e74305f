# For cage.launch.xml with no cameras. The pictures are small and few, so that two cores can draw and size them.

/**/sizer:
  ros__parameters:
    site: simulated
    depth_m: 5

/**/reporter:
  ros__parameters:
    stock: 100000

/**/simulator:
  ros__parameters:
    preset: pen                      # or tank, or murky
    seed: 0
    width: 640
    height: 400
    fps: 8
