"""What the clocks of a camera's recordings say about the cuts between them."""

from collections.abc import Sequence
from typing import Literal

from fish_core.frames import NS_PER_S
from fish_runtime.archive.cameras import naming
from fish_runtime.intake import Recording

SLACK_NS = NS_PER_S // 4  # headers round their durations
EXACT_NS = NS_PER_S // 10
LONGEST_CLIP_NS = 50 * NS_PER_S  # anything shorter may have been set off by motion

Cut = Literal["abuts", "breaks", "ask the pictures"]


def cut_before(lane: Sequence[Recording], place: int, recording_mode: str | None) -> Cut:
    """`lane` is one camera's recordings in order. It reads from two before `place` to one after."""
    if place == 0 or recording_mode == "triggered" or not lane[place - 1].survey.duration_ns:
        return "breaks"
    earlier, later = lane[place - 1], lane[place]
    if not earlier.clock or not later.clock:
        return "ask the pictures"
    names, gap_ns = [naming(each.first_path) for each in (earlier, later)], _gap_ns(earlier, later)
    if _side(lane, place):
        # The tools that split a video give every part the date of the whole.
        return "ask the pictures" if gap_ns < 0 and not names[1].is_stamped else "breaks"
    before, after = _side(lane, place - 1), _side(lane, place + 1)
    may_be_clips = earlier.span_ns < LONGEST_CLIP_NS and recording_mode != "continuous"
    if may_be_clips and before and after and later.span_ns < LONGEST_CLIP_NS:
        return "breaks"  # among clips that lie apart, two will now and then meet by chance
    is_one_camera = names[0].unstamped == names[1].unstamped and before >= 0 and after >= 0
    is_precise = max(earlier.clock.resolution_ns, later.clock.resolution_ns) <= NS_PER_S
    is_sure = is_one_camera and is_precise and (abs(gap_ns) <= EXACT_NS or not may_be_clips)
    return "abuts" if is_sure else "ask the pictures"


def _gap_ns(earlier: Recording, later: Recording) -> int:
    assert earlier.clock and later.clock
    return later.clock.utc_ns - earlier.clock.utc_ns - earlier.span_ns


def _side(lane: Sequence[Recording], place: int) -> int:
    """1 if the clocks show a gap before `place`, -1 if they show an overlap, and otherwise 0."""
    if not 0 < place < len(lane) or not (one := lane[place - 1].clock) or not (other := lane[place].clock):
        return 0
    gap_ns = _gap_ns(lane[place - 1], lane[place])
    allowed_ns = max(one.resolution_ns, other.resolution_ns, NS_PER_S) + SLACK_NS
    return (gap_ns > allowed_ns) - (gap_ns < -allowed_ns)
