# The totals of a results folder, earlier runs included, and what the counter is doing.

# Not yet listening. The first start compiles the kernels.
string STARTING=starting
# No image that can be read is arriving. This is downtime.
string NO_IMAGES=no_images
# Images are held while the background is learnt. Their fish are counted when it ends.
string WARMING_UP=warming_up
string COUNTING=counting
# This is downtime.
string PAUSED=paused
# The last message of a counter that was shut down.
string STOPPED=stopped

std_msgs/Header header  # When the totals were read, and the camera's frame.
string state            # One of the constants above.
uint64 upstream         # Fish that passed upstream.
uint64 downstream       # Fish that passed downstream.
int64 net               # Upstream less downstream.
uint64 set_aside        # Tracks that were judged to be no fish.
float64 watched_s       # Seconds of usable footage. It is saved, and so grows, every 5 s.
float64 unusable_s      # Seconds of footage that showed nothing to count in.
