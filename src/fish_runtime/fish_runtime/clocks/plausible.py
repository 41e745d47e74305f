"""Which clock times can be believed."""

import time
from datetime import datetime

from fish_core.frames import NS_PER_S
from fish_core.moments import to_ns

MINUTE_NS = 60 * NS_PER_S
HOUR_NS = 60 * MINUTE_NS
DAY_NS = 24 * HOUR_NS

PRE_ROLL_NS = 10 * NS_PER_S  # that a triggered clip may share with the one before it
EARLIEST_NS = to_ns(datetime(2002, 1, 1))  # a clock that lost its time starts from 1970, 1980, 2000 or 2001
_WRITTEN_NS = to_ns(datetime(2025, 1, 1))
_FAR_OFF_NS = to_ns(datetime(2100, 1, 1))


def latest_ns() -> int:
    """A day from now, which allows for any zone; unless it is this computer's clock that is wrong."""
    now_ns = time.time_ns()
    return now_ns + DAY_NS if now_ns > _WRITTEN_NS else _FAR_OFF_NS
