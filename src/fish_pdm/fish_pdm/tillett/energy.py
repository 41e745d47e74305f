"""The paper's equations and constants. An energy is minus a log likelihood.

A fit's 13 parameters are the seven of the pose, then the six of the shape.
"""

import numpy as np

from fish_core.arrays import Array
from fish_core.compiled import kernel

G0 = 20.0  # grey levels a pixel
THETA0 = 0.175
D00 = 0.05
MU = 1.2
ITERATIONS = 34


@kernel
def landmarks_at(parameters: Array, mean: Array, modes: Array) -> Array:
    """Equations 1 and 2."""
    cr, sr = np.cos(parameters[3]), np.sin(parameters[3])
    cp, sp = np.cos(parameters[4]), np.sin(parameters[4])
    cy, sy = np.cos(parameters[5]), np.sin(parameters[5])
    points = mean.copy()
    for i in range(len(points)):
        for k in range(len(modes)):
            for axis in range(3):
                points[i, axis] += parameters[7 + k] * modes[k, i, axis]
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        y, z = cr * y - sr * z, sr * y + cr * z  # roll
        z, x = cp * z - sp * x, sp * z + cp * x  # pitch
        x, y = cy * x - sy * y, sy * x + cy * y  # yaw
        points[i, 0] = parameters[6] * x + parameters[0]
        points[i, 1] = parameters[6] * y + parameters[1]
        points[i, 2] = parameters[6] * z + parameters[2]
    return points


@kernel
def model_energy(deviations: Array) -> float:
    """Equation 3, of the parameters in standard deviations from their means."""
    total = 0.0
    for deviation in deviations:
        total += deviation**2 / 2
    return total


@kernel
def residual_energies(landmarks: Array, edges: Array, d0: float) -> Array:
    """Equation 4, row by row."""
    energies = np.empty(len(edges))
    for i in range(len(edges)):
        squared = 0.0
        for axis in range(3):
            squared += (landmarks[i, axis] - edges[i, axis]) ** 2
        energies[i] = np.log1p(squared / (2 * d0**2))
    return energies


def image_energies(magnitudes: Array, turns: Array) -> Array:
    """One picture's half of equation 5. `turns` are the angles between gradients and normals."""
    return (255 - magnitudes) / G0 + turns**2 / (2 * THETA0**2)


@kernel
def fitting_energy(
    deviations: Array,
    means: Array,
    sds: Array,
    mean: Array,
    modes: Array,
    edges: Array,
    found: Array,
    d0: float,
) -> float:
    """Equation 8. `found` is 1 for a landmark that has an edge, and 0 for the others."""
    parameters = means.copy()
    for k in range(len(parameters)):
        parameters[k] += deviations[k] * sds[k]
    residuals = residual_energies(landmarks_at(parameters, mean, modes), edges, d0)
    total = model_energy(deviations)
    for i in range(len(residuals)):
        total += found[i] * residuals[i]
    return total


def annealed(iteration: int) -> float:
    """Equation 9."""
    return D00 / MU**iteration
