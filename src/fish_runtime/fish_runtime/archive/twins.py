"""Spots a recorder's file beside its converted copy, which no fingerprint can match."""

from collections.abc import Iterable
from pathlib import PurePath

from fish_core.frames import NS_PER_S
from fish_runtime.intake import Intake, Recording


class Twins:
    """Files in one folder whose names differ only in the suffix, and whose lengths do not tell them apart."""

    def __init__(self, stored: Iterable[Recording]) -> None:
        self._first = {_stem(each): each for each in stored}

    def weed(self, intake: Intake) -> None:
        """Few players take a raw file, so its twin is its copy. Other twins may be two cameras'."""
        left_out = set()
        for recording in sorted((each for each in intake.recordings if not each.stored), key=_is_raw):
            twin = self._first.setdefault(_stem(recording), recording)
            spans_ns = twin.span_ns, recording.span_ns
            if twin.first_path == recording.first_path or (
                all(spans_ns) and max(spans_ns) - min(spans_ns) > NS_PER_S
            ):
                continue
            seems = f"{recording.source.path}: looks like a converted copy of {twin.first_path}"
            if _is_raw(twin) != _is_raw(recording):
                left_out.add(recording)
                intake.notes.append(f"{seems}, so it was left out. Rename it if it is other footage.")
            else:
                intake.notes.append(
                    f"{seems}. If it is, its fish count twice: count only one, in a new folder."
                )
        intake.recordings = [each for each in intake.recordings if each not in left_out]


def _stem(recording: Recording) -> str:
    return recording.first_path.removesuffix(PurePath(recording.first_path).suffix).casefold()


def _is_raw(recording: Recording) -> bool:
    return recording.survey.duration_ns is None or recording.first_path.casefold().endswith(".dav")
