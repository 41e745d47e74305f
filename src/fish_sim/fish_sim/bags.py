"""Writes frames as `ros2 bag record` would, with no ROS."""

from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from fish_core.frames import NS_PER_S, Frame
from fish_sim.recording import Footage

JUNE_2025_NS = 1_748_736_000 * NS_PER_S


def write_bag(
    footage: Footage,
    path: Path,
    *,
    storage: Literal["mcap", "sqlite3", "ros1"] = "mcap",
    compression: Literal["none", "file", "message", "storage"] = "none",
    image_format: Literal["raw", "jpeg", "png"] = "raw",
    topic: str = "/ladder/image_raw",
    start_ns: int = JUNE_2025_NS,
) -> Path:
    """A new folder, or for ROS 1 a new file. JPEG and PNG go on `topic`/compressed."""
    from rosbags import rosbag1, rosbag2  # slow to load, and most users of the simulator need no bag

    from fish_camera.serialised import IMAGE_TYPES, typestore

    path.parent.mkdir(parents=True, exist_ok=True)
    is_ros1, is_raw = storage == "ros1", image_format == "raw"
    store, type_name = typestore(is_ros1), IMAGE_TYPES[0 if is_raw else 1]
    writer: Any
    if is_ros1:
        writer = rosbag1.Writer(path)
        if compression != "none":
            writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    types: Any = store.types
    with writer:
        connection = writer.add_connection(topic + "/compressed" * (not is_raw), type_name, typestore=store)
        for frame in footage.frames():
            stamp = types["builtin_interfaces/msg/Time"](*divmod(start_ns + frame.time_ns, NS_PER_S))
            header = types["std_msgs/msg/Header"](*[frame.index] * is_ros1, stamp, "camera_optical_frame")
            message = types[type_name](header, **_fields(frame, image_format))
            serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
            writer.write(connection, start_ns + frame.time_ns, serialise(message, type_name))
    return path


def _fields(frame: Frame, image_format: str) -> dict[str, Any]:
    encoding, picture = ("mono8", frame.planes[0]) if frame.layout == "grey" else ("bgr8", frame.bgr())
    if image_format != "raw":
        data = cv2.imencode(f".{image_format}", picture)[1].ravel()
        return {"format": f"{encoding}; {image_format} compressed {encoding}", "data": data}
    (width, height), data = frame.size, np.ravel(picture)
    step = len(data) // height
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": step,
        "data": data,
    }
