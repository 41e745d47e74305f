# The fish in view in one image.

std_msgs/Header header  # That of the image.
bool usable             # False if the picture shows nothing to count in. No tracks then means unknown.
Track[] tracks          # One for each fish.
