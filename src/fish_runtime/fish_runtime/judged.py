"""A track together with what became of it."""

from typing import NamedTuple

from fish_core.results import Passage, Refusal, Step
from fish_core.tracks import Track


class Judged(NamedTuple):
    track: Track
    verdict: Passage | Refusal | None


def ended_in(step: Step) -> list[Judged]:
    verdicts: dict[int, Passage | Refusal] = {passage.track_id: passage for passage in step.passages}
    verdicts |= {refusal.track_id: refusal for refusal in step.refusals}
    return [Judged(track, verdicts.get(track.track_id)) for track in step.ended]
