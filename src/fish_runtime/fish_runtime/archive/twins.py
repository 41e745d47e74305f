"""Spots footage that is there twice in files that differ, as a recorder's file and its conversion do."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import PurePath

from fish_core.errors import SourceError
from fish_core.frames import NS_PER_S
from fish_core.wording import and_more
from fish_runtime.archive.likeness import start_alike
from fish_runtime.intake import Intake, Recording

_SUFFIXES = re.compile(r"(\.(h?26[45]|hevc|mjpe?g|dav|avi|mkv|mov|m?ts))?\.\w+$")  # as in a.h264.mp4


class Twins:
    """`is_at_hand` tells whether a recording can still be read, and gives it a source if it can."""

    def __init__(self, stored: Iterable[Recording], is_at_hand: Callable[[Recording], bool]) -> None:
        self._is_at_hand = is_at_hand
        self._first: dict[PurePath | str, Recording] = {}
        for recording in stored:
            self._meet(recording)

    def weed(self, intake: Intake) -> None:
        """New conversions are left out. What is only suspect, or is stored already, is told on every run."""
        left_out, suspects = dict[Recording, Recording](), dict[Recording, Recording]()
        for recording in sorted(intake.recordings, key=_preference):
            for twin in self._others_like(recording):
                is_conversion = self._is_conversion(recording, twin)
                if is_conversion and not recording.stored and not recording.replaces:
                    left_out[recording] = twin
                elif is_conversion or _begin_alike(recording, twin):
                    suspects[recording] = twin
            if recording in left_out:
                suspects.pop(recording, None)
            else:
                self._meet(recording)
        intake.recordings = [each for each in intake.recordings if each not in left_out]
        if left_out:
            intake.notes.append(f"{_named(left_out)} in another format, so left out. Rename any that is not.")
        if suspects:
            intake.notes.append(
                f"{_named(suspects)}, at least at its start. Both are counted, so fish may count twice. "
                "Count only one of them, into a new folder."
            )

    def _meet(self, recording: Recording) -> None:
        for key in _keys(recording):
            if _is_later_state(recording, self._first.setdefault(key, recording)):
                self._first[key] = recording

    def _others_like(self, recording: Recording) -> list[Recording]:
        found = (self._first.get(key) for key in _keys(recording))
        return [each for each in found if each and not _is_later_state(recording, each)]

    def _is_conversion(self, recording: Recording, twin: Recording) -> bool:
        suffixes = {PurePath(each.first_path).suffix.casefold() for each in (recording, twin)}
        are_timed = bool(recording.span_ns and twin.span_ns)
        if len(suffixes) == 1 or (are_timed and abs(recording.span_ns - twin.span_ns) > NS_PER_S):
            return False
        if _begin_alike(recording, twin) and (are_timed or _stem(recording).name == _stem(twin).name):
            return True
        if _stem(recording) != _stem(twin):
            return False
        with suppress(SourceError):  # two cameras may name their files alike
            return not self._is_at_hand(twin) or start_alike(recording.source, twin.source)
        return True


def _is_later_state(recording: Recording, of: Recording) -> bool:
    """It may have grown, and been renamed."""
    replaced = recording.replaces and recording.replaces.fingerprint
    return recording.first_path == of.first_path or replaced == of.fingerprint


def _keys(recording: Recording) -> list[PurePath | str]:
    return [_stem(recording), *filter(None, [recording.survey.coded])]


def _stem(recording: Recording) -> PurePath:
    return PurePath(_SUFFIXES.sub("", recording.first_path.casefold()))


def _begin_alike(one: Recording, other: Recording) -> bool:
    return bool(one.survey.coded) and one.survey.coded == other.survey.coded


def _preference(recording: Recording) -> tuple[bool, bool, int, bool]:
    """What is counted already, then what has sound times, the larger picture, and a header's date."""
    survey = recording.survey
    is_raw = survey.duration_ns is None or recording.first_path.casefold().endswith(".dav")
    return not (recording.stored or recording.replaces), is_raw, -survey.pixels, survey.utc_ns is None


def _named(twins: dict[Recording, Recording]) -> str:
    first, twin = next(iter(twins.items()))
    return (
        f"{and_more(first.source.path, len(twins))}: "
        f"the same footage as {and_more(twin.first_path, len(set(twins.values())))}"
    )
