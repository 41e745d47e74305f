"""A block is a run of whole recordings that one pipeline works as if they were one.

Where blocks start depends only on the recordings nearby. So a file that comes late changes a block or two,
and the blocks end up the same whatever the order in which the files came.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from fish_core.fingerprints import digest
from fish_runtime.intake import Recording
from fish_runtime.segments import Job

SHORTEST, USUAL_EXTRA, LONGEST = 0.75, 0.25, 1.5  # in segments


@dataclass(frozen=True, eq=False)
class Block:
    """Several recordings are one segment. One long recording may be several."""

    members: Sequence[Recording]
    lead_in: Sequence[Recording]  # those before it that its overlap reaches into

    @cached_property
    def key(self) -> str:
        """Stored with its results, which stand for as long as the same block is planned."""
        names = [*(each.fingerprint for each in self.lead_in), "|", *(m.fingerprint for m in self.members)]
        return digest(name.encode() for name in names)

    @property
    def from_ns(self) -> int | None:
        """Where work resumes; None if none is left."""
        first = self.members[0]
        return first.from_ns if first.is_fixed or all(m.block == self.key for m in self.members) else 0

    @property
    def span_ns(self) -> int:
        return sum(each.span_ns for each in self.members)


def block_from(lane: Sequence[Recording], start: int, job: Job) -> Block:
    end, span_ns = start + 1, lane[start].span_ns
    while end < len(lane) and _goes_on(lane[end - 1], lane[end], span_ns, job.segment_ns):
        end, span_ns = end + 1, span_ns + lane[end].span_ns
    first, lead_ns = start, 0
    while lane[first].follows and lead_ns < job.overlap_ns:
        first, lead_ns = first - 1, lead_ns + lane[first - 1].span_ns
    return Block(lane[start:end], lane[first:start])


def _goes_on(last: Recording, then: Recording, span_ns: int, segment_ns: int) -> bool:
    if not then.follows or last.is_fixed or then.is_fixed:
        return bool(
            then.follows and last.is_fixed and then.is_fixed and last.block and last.block == then.block
        )
    if not then.span_ns or span_ns + then.span_ns >= LONGEST * segment_ns:
        return False
    # The content picks the cut, so that blocks fall back into step soon after a change.
    chance = min(0.5, then.span_ns / (USUAL_EXTRA * segment_ns))
    return span_ns < SHORTEST * segment_ns or crc32(then.fingerprint.encode()) >= chance * 2**32
