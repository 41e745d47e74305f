"""Paints fish and specks into one camera's view of the water, and keeps track of what hides what."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from fish_calibration.camera import Camera
from fish_core.arrays import Array
from fish_sim.pen import raster
from fish_sim.pen.anatomy import Anatomy
from fish_sim.pen.body import Bend, bent, outline_seen_from
from fish_sim.pen.mesh import Mesh, mesh_of
from fish_sim.pen.skin import paint_skin
from fish_sim.pen.water import UP, Water
from fish_sim.textures import Plane, as_plane

NOBODY = -1
_NEAREST_M = 0.12
_EDGE_PX = 10
_COARSE = 8  # pixels between the sight lines that the backdrop is worked out on


@dataclass(frozen=True, eq=False)
class Individual:
    anatomy: Anatomy
    seed: int
    gaudy: bool = False

    @cached_property
    def mesh(self) -> Mesh:
        return mesh_of(self.anatomy)

    @cached_property
    def skin(self) -> Plane:
        return paint_skin(np.random.default_rng(self.seed), self.anatomy, self.gaudy)


class Placed(NamedTuple):
    """A fish at one moment, in the world."""

    individual: Individual
    bend: Bend
    axes: Array  # columns: toward its tail, toward its back, across
    position: Array
    smear: Array  # how far it moves against the camera while the shutter is open


class Viewpoint(NamedTuple):
    camera: Camera
    axes: Array  # the camera's, as columns in the world
    position: Array

    def pixels(self, points: Array) -> Array:
        return self.camera.project((points - self.position) @ self.axes)

    def outline_px(self, fish: Placed) -> Array:
        """The 26 landmarks on the outline that this camera sees."""
        eye = (self.position - fish.position) @ fish.axes
        return self.pixels(
            outline_seen_from(eye, fish.individual.anatomy, fish.bend) @ fish.axes.T + fish.position
        )


class Painted(NamedTuple):
    area_px: int  # before others hide any of it
    contrast: float  # in grey levels, at a gain of 1


class Painter:
    """Paint the farthest fish first. `owners` holds the masks: the number of the fish at each pixel."""

    def __init__(self, view: Viewpoint, water: Water) -> None:
        assert view.camera.size
        self._view, self._water, self._size = view, water, view.camera.size
        across, down = (-(-side // _COARSE) for side in self._size)
        grid = np.stack(np.meshgrid(np.arange(across), np.arange(down)), -1).reshape(-1, 2)
        _, rays = view.camera.rays((grid + 0.5) * self._size / np.array([across, down]) - 0.5)
        directions = (np.nan_to_num(rays) @ view.axes.T).reshape(down, across, 3)
        self.veil = as_plane(cv2.resize(water.veil(directions), self._size))
        places = as_plane(cv2.resize(water.wall_places(view.position, directions), self._size))
        self.light = water.backdrop(self.veil, places)
        self.owners = np.full(self.light.shape[:2], NOBODY, np.int16)

    def fish(self, fish: Placed, number: int, brightness: float = 1.0) -> Painted:
        view, water, mesh = self._view, self._water, fish.individual.mesh
        points, normals = bent(mesh.points, mesh.normals, *fish.bend)
        axes, middle = fish.axes.T @ view.axes, (fish.position - view.position) @ view.axes
        points = points @ (axes * fish.individual.anatomy.fork_length) + middle
        pixels = view.camera.project(points)
        in_view = ((pixels > -_EDGE_PX) & (pixels < np.add(self._size, _EDGE_PX))).all(1)
        if points[:, 2].min() < _NEAREST_M or np.isnan(pixels).any() or not in_view.any():
            return Painted(0, 0.0)
        distance = float(np.linalg.norm(middle))
        blur = water.scatter_px_per_m * distance
        smear = np.nan_to_num(np.diff(view.pixels(fish.position + np.outer([0, 1], fish.smear)), axis=0)[0])
        # Motion is near enough along the picture's axes.
        sigmas = np.sqrt(blur**2 + smear**2 / 12).clip(0.01, 6)
        margin = int(2.5 * sigmas.max()) + 1
        low = np.maximum(pixels.min(0).astype(int) - margin, 0)
        size = np.minimum(pixels.max(0).astype(int) + margin + 2, self._size) - low
        if size.min() <= 0:
            return Painted(0, 0.0)

        sun = np.array(water.sun) / np.linalg.norm(water.sun)
        lamp = np.array(
            [water.ambient, water.sunlight, water.torch, water.brighter_above, water.glare_tightness]
        )
        lit = raster.light(points, normals @ axes, UP @ view.axes, sun @ view.axes, lamp)
        daylight = np.array(water.daylight) * brightness
        tints = np.array([daylight, np.array(water.colour) * 0.75, daylight * water.glare])
        fine = np.zeros((size[1] * raster.SAMPLES, size[0] * raster.SAMPLES, 4), np.float32)
        places = (pixels - low + 0.5) * raster.SAMPLES - 0.5
        raster.fill(
            places, lit, mesh.texels, mesh.triangles, mesh.body_triangles, fish.individual.skin, tints, fine
        )
        tile = as_plane(cv2.resize(fine, size.tolist(), interpolation=cv2.INTER_AREA))
        if sigmas.max() > 0.35:
            cv2.GaussianBlur(tile, (0, 0), sigmas[0], tile, sigmas[1])
        clearness = np.exp(-distance * np.array(water.fading_per_m))
        return Painted(
            *raster.lay(tile, low[0], low[1], clearness, self.veil, self.light, self.owners, number)
        )

    def specks(self, points: Array, radii: Array) -> None:
        """Bright particles, in front of everything."""
        distances = np.linalg.norm(points - self._view.position, axis=1)
        pixels = self._view.pixels(points)
        shown = (distances > _NEAREST_M) & ((pixels > 8) & (pixels < np.array(self._size) - 9)).all(1)
        for (x, y), radius, distance in zip(pixels[shown], radii[shown], distances[shown], strict=True):
            radius_px = radius / distance * self._view.camera.focal[0]
            steps, spread = np.arange(-8, 9), min(radius_px, 2.7) + 0.5
            blob = np.exp(-((steps - y % 1)[:, None] ** 2 + (steps - x % 1) ** 2) / spread**2)
            strength = min(radius_px**2, 1) * np.exp(-distance * self._water.fading_per_m[1])
            patch = np.s_[int(y) - 8 : int(y) + 9, int(x) - 8 : int(x) + 9]
            self.light[patch] += (3 * strength * blob)[..., None] * self.veil[patch]
