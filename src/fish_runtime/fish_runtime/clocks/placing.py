"""Places a site's sources in time, judging each one's clock in the light of the others'."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

from fish_core.frames import NS_PER_S
from fish_core.moments import UTC, from_ns
from fish_runtime.clocks.plausible import DAY_NS, PRE_ROLL_NS
from fish_runtime.clocks.readings import ClockReader, Reading
from fish_runtime.clocks.repeated_hour import order_repeated_hours
from fish_runtime.store.site_clocks import Correction, Evidence

RESET_WITHIN_MINUTES = 10  # of the new year, for the first file after a boot
RESET_APART_NS = 300 * DAY_NS  # from all later footage


def place(
    sources: Sequence[Evidence], facts: Mapping[str, Any], corrections: Mapping[str, Correction]
) -> list[Reading | None]:
    reader = ClockReader(facts)
    readings = [reader.read(source, corrections.get(source.path)) for source in sources]
    if not any(
        each and each.named and each.named.may_be_counter and each.named.moment.hour for each in readings
    ):
        unnamed = ClockReader(
            {**facts, "clock_from": "none" if facts.get("clock_from") == "name" else "header"}
        )
        for index, (source, each) in enumerate(zip(sources, readings, strict=True)):
            if each and each.named and each.named.may_be_counter:
                readings[index] = unnamed.read(source, corrections.get(source.path))
    believed = [
        (source, each)
        for source, each in zip(sources, readings, strict=True)
        if each and not each.is_refused and not source.is_live
    ]
    order_repeated_hours([each for _, each in believed])
    believed.sort(key=lambda pair: pair[1].utc_ns)
    _refuse_shared_folders([each for _, each in believed if each.origin == "folder"])
    if facts.get("clock_from", "auto") == "auto":
        _refuse_crowded_headers([each for _, each in believed if each.origin == "header"])
    uncorrected = [each for source, each in believed if source.path not in corrections]
    _refuse_resets([each for each in uncorrected if not each.is_refused], reader.recorder_zone or UTC)
    return readings


def _refuse_shared_folders(readings: list[Reading]) -> None:
    """A folder's time can be the start of only one of its files."""
    sharing = Counter(each.named and each.named.moment for each in readings)
    for each in readings:
        if sharing[each.named and each.named.moment] > 1:
            each.refuse("shared_folder")


def _refuse_crowded_headers(readings: list[Reading]) -> None:
    """Files are converted faster than they play, so the times of a conversion overlap."""
    longest: Reading | None = None
    for each in readings:
        shared_ns = longest.utc_ns + longest.length_ns - each.utc_ns if longest else 0
        if longest and shared_ns > min(PRE_ROLL_NS, longest.length_ns // 2) + NS_PER_S:
            longest.refuse("crowded")
            each.refuse("crowded")
        if longest is None or each.length_ns > shared_ns:
            longest = each


def _refuse_resets(readings: list[Reading], zone: tzinfo) -> None:
    """A clock that lost its time starts again on some New Year's midnight, long before the true footage."""
    first = 0
    for index in range(1, len(readings)):
        if readings[index].utc_ns - readings[index - 1].utc_ns > RESET_APART_NS:
            moments = (from_ns(readings[first].utc_ns, each) for each in (zone, UTC))
            if any(
                (m.month, m.day, m.hour) == (1, 1, 0) and m.minute < RESET_WITHIN_MINUTES for m in moments
            ):
                for each in readings[first:index]:
                    each.refuse("reset")
            first = index
