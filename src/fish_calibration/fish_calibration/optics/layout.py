"""Where each of a camera's numbers lies in the flat vector that the kernels take."""

FX, FY, CX, CY, SKEW = range(5)
K1, K2, P1, P2, K3, K4, K5, K6, S1, S2, S3, S4, TAU_X, TAU_Y = range(5, 19)  # a fisheye's four start at K1
DISTANCE, THICKNESS, GLASS_INDEX, WATER_INDEX, TILT_X, TILT_Y = range(19, 25)
PARAMETERS = 25

# These follow the parameters, and have no derivatives.
KIND = 25
FOLD = 26  # the squared tangent of the angle at which the distortion folds back
LENGTH = 27

PINHOLE, FISHEYE, FLAT_PORT = range(3)

# A rig's parameters: the left camera's, the right's, a small turn applied after R, and T.
TURN = 2 * PARAMETERS
SHIFT = TURN + 3
RIG_PARAMETERS = SHIFT + 3
