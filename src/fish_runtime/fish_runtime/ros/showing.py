"""What nodes publish for people to watch: their state, markers and overlays."""

import threading
from collections.abc import Callable
from typing import Any, cast

import cv2
from geometry_msgs.msg import Point, Pose, Vector3
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from fish_core.frames import Image
from fish_runtime.media.overlay import WHITE, Colour
from fish_runtime.ros.conversions import image_message, latched
from fish_runtime.ros.shell import Shell

DRAW_EVERY_S = 0.05
MAX_OVERLAY_PX = 960  # for each camera


class Bulletin:
    """A latched topic, told on each change and, for a subscriber that asks for no latch, once a second."""

    def __init__(self, shell: Shell, kind: type, topic: str, message: Callable[..., Any]) -> None:
        self._publisher, self._message = shell.node.create_publisher(kind, topic, latched()), message
        self._facts: tuple[object, ...] = ()
        self._telling = threading.RLock()
        shell.every(1, self._tell)

    def update(self, *facts: object) -> None:
        """The arguments of `message`. From any thread."""
        with self._telling:
            if facts != self._facts:
                self._facts = facts
                self._tell()

    def _tell(self) -> None:
        with self._telling:
            if self._facts:
                self._publisher.publish(self._message(*self._facts))


class MarkerSheet:
    """Its markers take the place of all earlier ones."""

    def __init__(self, stamped: Header) -> None:
        self.message = MarkerArray(markers=[Marker(header=stamped, ns="clear", action=Marker.DELETEALL)])
        self._stamped = stamped

    def add(
        self, ns: str, kind: int, colour: Colour, size: tuple[float, float, float], **fields: Any
    ) -> None:
        blue, green, red = (level / 255 for level in colour)
        paint, extent = ColorRGBA(r=red, g=green, b=blue, a=1.0), Vector3(x=size[0], y=size[1], z=size[2])
        markers = self.message.markers
        markers.append(
            Marker(
                header=self._stamped, ns=ns, id=len(markers), type=kind, color=paint, scale=extent, **fields
            )
        )

    def label(self, ns: str, text: str, at: Point, height: float, colour: Colour = WHITE) -> None:
        size = (height / 2, 0.0, height)  # the first is the width of a space
        self.add(ns, Marker.TEXT_VIEW_FACING, colour, size, text=text, pose=Pose(position=at))


def overlay_message(picture: Image, stamped: Header, cameras: int = 1) -> ImageMessage:
    """`picture` holds that many cameras' side by side."""
    if (shrink := MAX_OVERLAY_PX / max(picture.shape[1] / cameras, len(picture))) < 1:
        picture = cast(Image, cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA))
    return image_message(picture, stamped)
