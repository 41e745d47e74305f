# The fish in view in one pair of images.

std_msgs/Header header  # That of the left image.
bool usable             # False if the water or the rig allows no measuring. /diagnostics says why.
LiveFish[] fish         # One for each fish.
