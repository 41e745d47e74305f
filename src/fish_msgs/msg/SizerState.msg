# What the sizer is doing.

# Not yet listening. The first start compiles the kernels.
string STARTING=starting
# No pair is arriving that can be read and that fits a calibration. This is downtime.
string NO_IMAGES=no_images
string MEASURING=measuring
# This is downtime.
string PAUSED=paused
# The last message of a sizer that was shut down.
string STOPPED=stopped

std_msgs/Header header  # When the state was read, and the left camera's frame.
string state            # One of the constants above.
string sampling         # The one that is running. Empty if none is.
uint64 measured         # Fish in the results folder, earlier runs included.
uint64 refused          # Fish that were seen and not measured.
