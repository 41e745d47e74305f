# What the views of the board so far cover, and which to add.

std_msgs/Header header  # That of the latest image.
uint32 views            # Still, sharp and unlike each other, and seen by every camera.
string[] needs          # views, picture, tilt and range.
float64[] progress      # For each need, from 0 to 1, which is enough.
string[] lacking        # Each completes "Add ...", the most needed first. None once there is enough to solve.
