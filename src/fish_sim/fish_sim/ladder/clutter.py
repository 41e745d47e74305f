"""What moves and is no fish: weed, leaves, sticks, specks and bubbles."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_core.frames import Image
from fish_sim.ladder.scenery import Scenery
from fish_sim.textures import Colour

SUBPIXEL_BITS = 4
SLOWEST_DRIFT = 0.6  # of the current
LEAVES: tuple[Colour, ...] = ((30, 70, 110), (40, 130, 160), (35, 85, 55), (25, 40, 60))
WEED: Colour = (35, 75, 55)
STICK: Colour = (30, 42, 55)


class Clutter:
    """A function of time alone, so it needs no memory however long the scene."""

    def __init__(self, scenery: Scenery, size: tuple[int, int], rng: np.random.Generator) -> None:
        self._scenery, self._width, self._aspect = scenery, size[0], size[1] / size[0]
        self._seed = int(rng.integers(2**31))
        self._weeds = rng.random((scenery.weeds, 6))
        self._specks = rng.random((scenery.specks, 5))
        self._bubbles = rng.random((scenery.bubbles, 4))

    def paint_behind_fish(self, canvas: Image, time_s: float) -> None:
        out = np.linspace(0, 1, 25)
        for root, level, length, rate, phase, girth in self._weeds:
            for strand in range(3):
                wave = np.sin(5 * out - 2 * np.pi * ((0.3 + 0.6 * rate) * time_s + phase) + 0.5 * strand)
                wave += 0.6 * np.sin(2 * out - 0.83 * time_s + 9 * phase)
                x = 0.35 + 0.65 * root - (0.15 + 0.3 * length) * (1 - 0.15 * strand) * out
                y = self._aspect * (0.97 - 0.25 * level) - out * (0.04 + 0.012 * strand + 0.03 * wave)
                for piece in range(0, 24, 6):
                    line = np.column_stack([x, y])[piece : piece + 7]
                    self._stroke(canvas, line, self._hazed(WEED), (0.003 + 0.007 * girth) * (1 - piece / 30))

    def paint_before_fish(self, canvas: Image, time_s: float) -> None:
        current = self._scenery.current
        for number in self._adrift(self._scenery.debris_per_s, time_s):
            self._paint_debris(canvas, number, time_s)
        for number in self._adrift(self._scenery.loose_weed_per_s, time_s):
            self._paint_loose_weed(canvas, number, time_s)
        for start, level, pace, girth, glow in self._specks:
            lap, gone = divmod(start + time_s * current * (0.5 + 1.5 * pace), 1)
            y = (level + 0.618 * lap) % 1 * self._aspect + 0.01 * math.sin(9 * gone + 20 * start)
            streak = np.array([(1 - gone, y), (1 - gone + 2 * current * self._scenery.shutter_s, y)])
            self._stroke(canvas, streak, (130 + 125 * glow,) * 3, 0.001 + 0.005 * girth**2)
        for start, place, pace, girth in self._bubbles:
            lap, risen = divmod(start + time_s * (0.3 + 0.5 * pace), 1)
            x = (place + 0.618 * lap) % 1 - risen * current + 0.004 * math.sin(40 * risen)
            centre_x, centre_y, radius = self._fixed(
                np.array([x, (1 - risen) * self._aspect, 0.002 + 0.006 * girth])
            ).tolist()
            cv2.circle(canvas, (centre_x, centre_y), radius, (235, 235, 230), 1, cv2.LINE_AA, SUBPIXEL_BITS)

    def _adrift(self, per_s: float, time_s: float) -> range:
        """The numbers of those that may be in view."""
        if not per_s:
            return range(0)
        longest_s = 1.4 / (SLOWEST_DRIFT * self._scenery.current)
        return range(math.floor((time_s - longest_s) * per_s) - 1, math.floor(time_s * per_s) + 1)

    def _paint_loose_weed(self, canvas: Image, number: int, time_s: float) -> None:
        """A lumpy strand as long as an eel, which flexes as it drifts."""
        rng = np.random.default_rng([self._seed, 1, number % 2**32])
        delay, level, pace, extent, girth = rng.random(5)
        age_s = time_s - (number + delay) / self._scenery.loose_weed_per_s
        out, length = np.linspace(-0.5, 0.5, 13), 0.1 + 0.28 * extent
        x = 1.2 - age_s * self._scenery.current * (SLOWEST_DRIFT + 0.8 * pace) + length * out
        bend = 0.1 * np.sin(rng.uniform(2, 7) * out + rng.uniform(0.5, 2) * age_s + 9 * delay)
        y = self._aspect * (0.1 + 0.8 * level) + length * (
            bend + rng.normal(0, 0.25) * out + rng.normal(0, 0.012, 13)
        )
        line = np.column_stack([x, y])
        for piece, lump in enumerate(np.exp(rng.normal(0, 0.35, 12))):
            self._stroke(canvas, line[piece : piece + 2], self._hazed(WEED), (0.004 + 0.008 * girth) * lump)

    def _paint_debris(self, canvas: Image, number: int, time_s: float) -> None:
        delay, level, pace, extent, spin, kind = np.random.default_rng([self._seed, number % 2**32]).random(6)
        age_s = time_s - (number + delay) / self._scenery.debris_per_s
        x = 1.2 - age_s * self._scenery.current * (SLOWEST_DRIFT + 0.8 * pace)
        centre = np.array([x, self._aspect * (0.1 + 0.8 * level) + 0.03 * math.sin(1.3 * age_s + 9 * spin)])
        angle = 20 * delay + (spin - 0.5) * (1.5 if kind < 0.25 else 5) * age_s
        turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        if kind < 0.25:
            twig = np.array([(-1, 0), (-0.2, 0.08), (0.3, -0.03), (0.6, 0.25), (0.3, -0.03), (1, 0.02)])
            self._stroke(canvas, centre + twig * (0.03 + 0.05 * extent) @ turn, self._hazed(STICK), 0.005)
            return
        around = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        breadth = 0.12 + 0.45 * abs(math.cos(2 * age_s + 9 * pace))  # it tumbles
        blade = np.column_stack([np.cos(around), breadth * np.sin(around) * np.abs(np.sin(around)) ** 0.5])
        outline = self._fixed(centre + blade * (0.012 + 0.022 * extent) @ turn)
        colour = self._hazed(LEAVES[number % len(LEAVES)])
        cv2.fillPoly(canvas, [outline], colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def _stroke(self, canvas: Image, line: NDArray[np.float64], colour: Colour, girth: float) -> None:
        thickness = max(1, round(girth * self._width))
        cv2.polylines(canvas, [self._fixed(line)], False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    def _fixed(self, widths: NDArray[np.float64]) -> NDArray[np.int32]:
        return np.asarray(widths * self._width * 2**SUBPIXEL_BITS, np.int32)

    def _hazed(self, colour: Colour) -> Colour:
        kept = math.exp(-0.7 * self._scenery.haze)
        blue, green, red = kept * np.array(colour) + (1 - kept) * np.array(self._scenery.wall)
        return blue, green, red
