"""Keeps an eye on a live rig."""

from collections import deque
from collections.abc import Mapping

from fish_calibration.rig import Rig
from fish_camera.stereo_settings import PairingSettings
from fish_core.frames import NS_PER_S
from fish_core.pairs import Pair
from fish_pdm.alignment.evidence import Evidence, is_mirror_due, is_mirror_of, mirror
from fish_pdm.alignment.matching import CELLS, SURE_STEP_S, Burst, Leeway, match_burst, stride_of
from fish_pdm.alignment.rectifying import Rectifier
from fish_pdm.alignment.verdicts import INTOLERABLE, NOTABLE, calibration_error, drifted, swapped

REMEMBERED = 24  # bursts
FIRST_BURSTS = 6  # come quickly, so that a fault is named within seconds
SOON_S, LATER_S = 0.3, 2.0
BEYOND_CHANCE = 4.0  # standard errors


class AlignmentWatch:
    """Push it every pair. Most cost nothing; every two seconds one costs a burst's matching."""

    def __init__(self, rig: Rig, settings: PairingSettings | None = None) -> None:
        self._rig, self._settings = rig, settings or PairingSettings()
        self._rectifier: Rectifier | None = None
        self._held = list[Pair]()
        self._bursts, self._mirrored = deque[Burst](maxlen=REMEMBERED), deque[Burst](maxlen=REMEMBERED)
        self._due_ns, self._last_ns, self._count = 0, 0, 0
        self.troubles: Mapping[str, str] = {}  # as a name and one line for the operator
        self.forbids_sizing = (
            False  # whether they are so bad that `align` would refuse or correct the footage
        )
        self.has_checked = False  # whether enough has been seen for no troubles to mean that all is well

    def push(self, pair: Pair) -> Mapping[str, str]:
        """Gives `troubles`. Pictures of another size than the calibration's raise `CalibrationError`."""
        time_ns = pair.left.time_ns
        if time_ns < self._last_ns:
            self._held, self._due_ns = [], time_ns
        self._last_ns = time_ns
        if time_ns >= self._due_ns:
            self._held.append(pair)
        if len(self._held) >= 3:
            stride = stride_of((time_ns - self._held[0].left.time_ns) / (len(self._held) - 1) / NS_PER_S)
            if len(self._held) > 2 * stride:
                self._look(self._held[-1 - 2 * stride :: stride])
                wait_s = SOON_S if self._count < FIRST_BURSTS else LATER_S
                self._held, self._due_ns = [], time_ns + round(wait_s * NS_PER_S)
        return self.troubles

    def _look(self, pairs: list[Pair]) -> None:
        views = [pair.left for pair in pairs], [pair.right for pair in pairs]
        rectifier = self._rectifier or Rectifier(
            self._rig.for_pictures(views[0][0].size, views[1][0].size), CELLS
        )
        self._rectifier, burst = rectifier, match_burst(rectifier, views, Leeway(step_s=SURE_STEP_S))
        self._count += 1
        if not burst.corners:
            return
        self._bursts.append(burst)
        if is_mirror_due(self._mirrored, self._count):
            self._mirrored += mirror(rectifier, views)
        while self._mirrored and not any(is_mirror_of(self._mirrored[0], each) for each in self._bursts):
            self._mirrored.popleft()
        self._judge(Evidence(list(self._bursts), list(self._mirrored), rectifier.step), rectifier)

    def _judge(self, evidence: Evidence, rectifier: Rectifier) -> None:
        if evidence.is_swapped:
            self.troubles = {"swapped cameras": swapped(evidence)}
            self.forbids_sizing = self.has_checked = True
            return
        troubles, error = {}, calibration_error(evidence)
        if out_of_step := self._out_of_step(evidence):
            troubles["unsynchronised cameras"] = out_of_step
        if error > NOTABLE:
            troubles["drifted calibration"] = drifted(evidence, rectifier)
        self.troubles, self.has_checked = troubles, evidence.shows_timing or bool(out_of_step)
        self.forbids_sizing = error > INTOLERABLE or bool(out_of_step and not self._settings.synchronised)

    def _out_of_step(self, evidence: Evidence) -> str | None:
        if not evidence.shows_timing:
            if not evidence.has_plenty_moving or len(evidence.bursts) < FIRST_BURSTS:
                return None
            return (
                "What moves in the left view is not found in the right. Check that the cameras share a "
                "clock, that no lens is covered, and that the calibration is this rig's."
            )
        fit = evidence.fit
        # It is judged every few seconds for days, so what is rare by chance is not rare enough.
        if abs(fit.offset) < max(BEYOND_CHANCE * fit.offset_sd, NOTABLE / 2 / max(fit.length_error_per_s, 1)):
            return None
        offset_ms = 1e3 * fit.line.at(evidence.bursts[-1].time_s)
        return (
            f"The right pictures are taken {abs(offset_ms):.1f} ms {'later' if offset_ms > 0 else 'earlier'} "
            "than their stamps say. Trigger the cameras together, or set offset_ms to "
            f"{self._settings.offset_ms + offset_ms:.1f}."
        )
