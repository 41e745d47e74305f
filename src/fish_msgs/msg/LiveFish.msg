# One fish in one pair of images.
# Pixels are those of the raw left image: x right, y down, and (0, 0) the centre of the top left one.

uint64 track_id          # The same for as long as the fish is followed, and in its SizedFish.
float64[2] snout_px
float64[2] fork_px
bool has_pose            # Whether it was fitted in this pair. A fish is fitted only where that adds something.
geometry_msgs/Pose pose  # As in SizedFish.
float64 fork_length_m    # A rough one, from the fits so far. NaN before the first.
