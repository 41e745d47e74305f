"""Reads ROS image messages from their bytes, with no ROS and no copy of the picture."""

from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from fish_core.errors import SourceError

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


@cache
def typestore(is_ros1: bool = False) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)


def deserialise(type_name: str, data: bytes, is_ros1: bool = False) -> Any:
    store = typestore(is_ros1)
    try:
        return (store.deserialize_ros1 if is_ros1 else store.deserialize_cdr)(memoryview(data), type_name)
    except (SerdeError, IndexError) as error:
        raise SourceError(f"its bytes are no whole {type_name}. Check what made it.") from error
