"""What is in a picture besides fish and open water."""

import cv2
import numpy as np

from fish_sim.textures import Plane, as_plane, smooth_noise


def scenery(rng: np.random.Generator, size: tuple[int, int]) -> Plane:
    """A factor on the backdrop's light: reef, net, ropes or a tank's seams and floor."""
    shade = np.ones((size[1], size[0], 3), np.float32)
    if rng.random() < 0.27:
        shade = _reef(rng, size)
    if rng.random() < 0.12:
        _net(rng, shade)
    if rng.random() < 0.2:
        corners = np.array(
            [[0, rng.uniform(0, size[1])], [size[0], rng.uniform(0, size[1])], size, [0, size[1]]]
        )
        floor = cv2.fillPoly(np.zeros(size[::-1], np.float32), [corners.astype(np.int32)], (1,))
        grain = smooth_noise(rng, size, (int(rng.integers(20, 120)), 40)) * rng.uniform(0, 0.2)
        shade *= np.exp(floor * (rng.normal(0, 0.4) + grain))[..., None]
    for _ in range(rng.poisson(0.7)):
        ends = (rng.uniform(-0.3, 1.3, (2, 2)) * size).astype(int).tolist()
        cv2.line(shade, *ends, (float(np.exp(rng.normal(0, 0.5))),) * 3, int(rng.integers(1, 6)))
    return as_plane(cv2.GaussianBlur(shade, (0, 0), rng.uniform(0.5, 2)))


def far_crowd(rng: np.random.Generator, crowd: Plane) -> Plane:
    """An earlier crowd, blurred until no one fish stands out, as a factor on the backdrop's light."""
    rows, columns = crowd.shape[:2]
    small = cv2.resize(
        crowd, None, fx=rng.uniform(0.4, 0.9), fy=rng.uniform(0.35, 0.6), interpolation=cv2.INTER_AREA
    )
    tiled = cv2.copyMakeBorder(small, 0, rows - len(small), 0, columns - small.shape[1], cv2.BORDER_WRAP)
    tiled = tiled * np.roll(tiled[:, ::-1], rng.integers(rows), 0)
    blurred = cv2.GaussianBlur(tiled.clip(0.1, 5), (0, 0), rng.uniform(3, 7), sigmaY=rng.uniform(1.2, 2.5))
    return as_plane((blurred / blurred.mean()) ** rng.uniform(0.25, 0.8))


def fouling(rng: np.random.Generator, size: tuple[int, int]) -> Plane:
    """Out-of-focus dirt on the port, as a factor on all light."""
    blots = smooth_noise(rng, size, (int(rng.integers(4, 12)), int(rng.integers(4, 9))))
    return as_plane(1 - rng.uniform(0.2, 0.6) * (blots - 0.8).clip(0, 1))[..., None]


def _reef(rng: np.random.Generator, size: tuple[int, int]) -> Plane:
    shade = np.ones((size[1], size[0], 3), np.float32)
    strength, skyline = rng.uniform(0.2, 0.9), rng.uniform(-1, 0.6)
    for radius in np.sort(np.exp(rng.uniform(1, 4.3, 120)))[::-1]:
        centre = int(rng.random() * size[0]), int(rng.uniform(skyline, 1.1) * size[1] + radius)
        tint = np.exp(strength * (rng.normal(-0.6, 0.8) + rng.normal(0, 0.3, 3)))
        axes = int(radius), int(radius * rng.uniform(0.5, 1))
        cv2.ellipse(shade, centre, axes, rng.uniform(0, 180), 0, 360, tint.tolist(), -1)
    knots = int(rng.integers(30, 150))
    grain = smooth_noise(rng, size, (knots, knots * 2 // 3)) + smooth_noise(rng, size, (22, 15))
    return as_plane(shade * np.exp(grain * rng.uniform(0.1, 0.5) * (shade[..., 0] != 1))[..., None])


def _net(rng: np.random.Generator, shade: Plane) -> None:
    mesh, slant, tone = rng.uniform(6, 40), rng.uniform(0, np.pi), float(np.exp(rng.normal(-0.2, 0.35)))
    for angle in (slant, slant + rng.uniform(1.1, 2)):
        along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        for offset in np.arange(-600, 600, mesh):
            ends = (across * offset + np.outer([-700, 700], along)).astype(int).tolist()
            cv2.line(shade, *ends, (tone,) * 3, 1 + int(mesh > 20))
