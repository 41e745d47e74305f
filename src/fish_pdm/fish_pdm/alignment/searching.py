"""Finds the offset between two recordings, reading no more of them than it must."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fish_pdm.alignment.evidence import Evidence
from fish_pdm.alignment.fitting import Line
from fish_pdm.alignment.lags import likely_offsets
from fish_pdm.alignment.matching import Burst, Leeway, match_burst
from fish_pdm.alignment.sampling import Sampler

PLACES = (12, 23, 45)  # each round's lie between the last's
NEAR_S, FAR_S = 4.0, 20.0  # how far a lag is looked for, at first and at most
CANDIDATES = 3
GOOD_ENOUGH = 0.003  # the relative error in length at which no more is read
OPENING_S = (20.0, 240.0)  # of a bag, which has one clock and cannot seek: as a rule, and if little moves


class Search:
    def __init__(self, sampler: Sampler, is_bag: bool) -> None:
        self._sampler, self._is_bag = sampler, is_bag
        self._period_s = sampler.reels[1].period_s
        self._round = 0

    def as_stated(self) -> Evidence:
        """At the times that the recordings state."""
        evidence = self._look(Line())
        if not (evidence.shows_timing or evidence.is_swapped or evidence.has_plenty_moving):
            self._round = len(PLACES) - 1
            evidence = self._look(Line())
        return evidence

    def find(self) -> Evidence:
        """The best that can be found. It need not show the timing."""
        evidence = self._settled(self.as_stated())
        if self._is_conclusive(evidence) or not any(burst.moving for burst in evidence.bursts):
            return evidence
        for line in self._lines_by_lag(evidence):
            if self._is_conclusive(found := self._settled(self._look(line))):
                return found
        return evidence

    def is_timed(self, evidence: Evidence) -> bool:
        return evidence.shows_timing and evidence.were_nearest(self._period_s)

    def other_offset(self, evidence: Evidence, run: list[Burst]) -> tuple[float, float] | None:
        """A time in a run of bursts that do not match, and an offset at which they do."""
        time_s = max(run[len(run) // 4 :], key=lambda burst: burst.moving).time_s
        offset = self._offset_at(self._sampler, time_s, evidence.fit.line.at(time_s), FAR_S)
        is_other = offset is not None and abs(offset - evidence.fit.line.at(time_s)) > self._period_s / 2
        return (time_s, offset) if offset is not None and is_other else None

    def through(self, evidence: Evidence, time_s: float, offset: float) -> Evidence:
        """Along the line that joins the fit to another offset at another time."""
        drift = (offset - evidence.fit.offset) / (time_s - evidence.fit.middle_s or 1)
        return self._settled(self._look(Line(offset - drift * time_s, drift)))

    def refined(self, evidence: Evidence) -> Evidence:
        """With more bursts, until the offset is known well enough. Their points are sought more closely."""
        for count in PLACES[self._round + 1 :]:
            fit, rectifier = evidence.fit, self._sampler.rectifier
            if fit.offset_sd * max(fit.length_error_per_s, 1) < GOOD_ENOUGH:
                break
            leeway = Leeway(2 * fit.miss + 3 * rectifier.step, self._period_s / 2 + 3 * fit.offset_sd)
            places, apart_s = self._places(fit.line, count)
            if len(places) < count:  # the footage is too short to hold more
                break
            more = self._sampler.frames(places[1::2], fit.line, apart_s / 2)
            bursts = [*evidence.bursts, *(match_burst(rectifier, views, leeway) for views in more)]
            evidence = replace(evidence, bursts=bursts)
        return evidence

    def _is_conclusive(self, evidence: Evidence) -> bool:
        return evidence.is_swapped or self.is_timed(evidence)

    def _places(self, line: Line, count: int) -> tuple[list[float], float]:
        return self._sampler.places(line, count, OPENING_S[self._round > 0] if self._is_bag else math.inf)

    def _look(self, line: Line) -> Evidence:
        places, apart_s = self._places(line, PLACES[self._round])
        return Evidence.gather(self._sampler.rectifier, self._sampler.frames(places, line, apart_s / 2))

    def _settled(self, evidence: Evidence) -> Evidence:
        """Look again where the fit points, until it points at the frames that were looked at."""
        for _ in range(3):
            if evidence.is_swapped or not evidence.hints_at_timing or evidence.were_nearest(self._period_s):
                break
            evidence = self._look(evidence.fit.line)
        return evidence

    def _lines_by_lag(self, evidence: Evidence) -> Iterator[Line]:
        """The cheap and likely looks come first."""
        bursts, third = evidence.bursts, len(evidence.bursts) // 3
        middle, *others = (
            max(part, key=lambda burst: burst.moving).time_s
            for part in (bursts[third : len(bursts) - third], bursts[len(bursts) - third :], bursts[:third])
            if any(burst.moving for burst in part)
        )
        turned = Sampler(self._sampler.reels[::-1], self._sampler.rectifier)
        left, right = self._sampler.rectifier.rig.cameras
        ways = [(self._sampler, 1), (turned, -1)][: 1 + (left.size == right.size)]
        looks = [(way, middle, reach_s) for reach_s in (NEAR_S, FAR_S) for way in ways]
        for (sampler, sign), time_s, reach_s in looks + [(ways[0], time_s, FAR_S) for time_s in others]:
            if (offset := self._offset_at(sampler, time_s, 0, reach_s)) is not None:
                yield Line(sign * offset)

    @staticmethod
    def _offset_at(sampler: Sampler, time_s: float, about_s: float, reach_s: float) -> float | None:
        """The likely lag that a few bursts around this time bear out."""
        for offset in likely_offsets(sampler, time_s, about_s, reach_s, CANDIDATES):
            views = sampler.frames([time_s + 0.4 * step for step in range(-2, 3)], Line(offset))
            bursts = [match_burst(sampler.rectifier, each) for each in views]
            if (evidence := Evidence(bursts, [], sampler.rectifier.step)).shows_timing:
                return evidence.fit.offset
        return None
