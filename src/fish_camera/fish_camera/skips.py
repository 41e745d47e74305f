"""Matroska and MPEG-TS demuxers step over damage with no error. Only missing bytes and time tell."""

from fractions import Fraction
from typing import Any

import av

MAX_FRAMING_BYTES = 2048  # between packets, beside an eighth of the one before


class SkipWatch:
    """Give it every stream's packets, in order."""

    def __init__(self, container_kind: str, ticks_per_frame: Fraction) -> None:
        self._applies = container_kind.startswith(("matroska", "mpegts"))
        self._max_step = 1.5 * float(ticks_per_frame)
        self._explained_to = 0
        self._last_dts: int | None = None
        self._suspect_for = 0

    def has_skipped_before(self, packet: "av.Packet[Any]", is_picture: bool) -> bool:
        if not self._applies or packet.pos is None:
            return False
        if packet.pos > self._explained_to > 0:
            self._suspect_for = 4  # decoding times lag behind by the depth of reordering
        self._explained_to = max(self._explained_to, packet.pos + packet.size * 9 // 8 + MAX_FRAMING_BYTES)
        if not is_picture or packet.dts is None:
            return False
        last_dts, self._last_dts = self._last_dts, packet.dts
        self._suspect_for -= 1
        return self._suspect_for >= 0 and last_dts is not None and packet.dts - last_dts > self._max_step
