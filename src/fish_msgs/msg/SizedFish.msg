# A fish that was measured, once it has left the view. It is in results.db before it is published.
# Each sd is the standard deviation of this fish's own error, without what all fish share.

std_msgs/Header header           # That of the left image in which it was best seen.
uint64 track_id                  # As in LiveFish, results.db and fish.csv.
string sampling                  # Empty if none was running.
float64 rig_depth_m              # How deep the rig hung then. NaN if that is not known.
geometry_msgs/Pose pose          # Of its mid-body in that image: x forward, y to its left, z to its back.
geometry_msgs/Point[] outline    # Its 26 landmarks in that image, in the header's frame.
float64 fork_length_m            # Of the fish laid straight, as are the next two.
float64 fork_length_sd_m
float64 standard_length_m
float64 standard_length_sd_m
float64 body_depth_m
float64 body_depth_sd_m
float64 mass_kg                  # NaN for a fish that the mass model does not cover.
float64 mass_sd_kg
float64 calibration_error        # The relative sd that the calibration adds to the length. NaN if unknown.
uint32 views                     # How many pairs were fused.
