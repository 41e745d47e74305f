"""One picture in each of the encodings that camera drivers publish."""

import cv2
import numpy as np

BAYER = [f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
GREY = ["mono8", "8UC1", "mono16", "16UC1"]
COLOUR = ["bgr8", "rgb8", "bgra8", "rgba8", "8UC3", "rgb16", "yuv422", "yuv422_yuy2", "nv12", "nv21", *BAYER]


def image_fields(bgr, encoding, padding=0, is_bigendian=0):
    """Those of a sensor_msgs/Image, but for its header."""
    values = _values(bgr, encoding)
    if "16" in encoding:
        values = (values.astype(np.uint16) * 257).astype(">u2" if is_bigendian else "<u2")
    rows = np.pad(
        np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8), [(0, 0), (0, padding)]
    )
    height, width = bgr.shape[:2]
    shape = {"height": height, "width": width, "step": rows.shape[1], "is_bigendian": is_bigendian}
    return {"encoding": encoding, "data": rows.tobytes(), **shape}


def _values(bgr, encoding):
    if encoding in GREY:
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    if encoding in BAYER:
        mosaic = np.empty(bgr.shape[:2], np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            cells = np.s_[place // 2 :: 2, place % 2 :: 2]
            mosaic[cells] = bgr[cells][..., "bgr".index(colour)]
        return mosaic
    if encoding.startswith(("yuv", "nv")):
        planar, (height, width) = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), bgr.shape[:2]
        y, (u, v) = planar[:height], planar[height:].reshape(2, height // 2, width // 2)
        chroma = np.dstack([v, u] if encoding == "nv21" else [u, v]).reshape(height // 2, width)
        if encoding.startswith("nv"):
            return np.vstack([y, chroma])
        return np.dstack([chroma.repeat(2, 0), y] if encoding == "yuv422" else [y, chroma.repeat(2, 0)])
    order = "bgr" if encoding == "8UC3" else encoding.rstrip("816")
    return np.dstack([bgr, np.full(bgr.shape[:2], 255, np.uint8)])[..., ["bgra".index(c) for c in order]]
