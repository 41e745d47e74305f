# One fish in one image, as an ellipse that may reach beyond the picture.
# Pixels are those of the raw image: x right, y down, and (0, 0) the centre of the top left one.

uint64 track_id    # The same for as long as the fish is followed, and in its Passage and results.db.
float64 x_px       # The centre's column.
float64 y_px       # The centre's row.
float64 length_px  # The long axis, from end to end.
float64 depth_px   # The short axis, from end to end.
float64 angle_rad  # Of the long axis, from +x toward +y. Head and tail are not told apart.
float64 vx_px_s    # Velocity along x, in pixels a second.
float64 vy_px_s    # Velocity along y, in pixels a second.
float64 support    # From 0 to 1: how much of the ellipse looks like fish.
float64 length_m   # The long axis in metres. NaN unless window_width_mm is set.
