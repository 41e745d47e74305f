"""The time at which a video's header says that it began."""

import re
from collections.abc import Mapping

from fish_core.moments import moment_from, to_ns

# These write the time of the conversion. FFmpeg writes only a time that it was given or told to carry over.
_CONVERTERS = re.compile(
    r"handbrake|libebml|mkvmerge|adobe|mainconcept|davinci|vlc|clipchamp|core media|gpac|l-smash",
    re.IGNORECASE,
)


def header_time_ns(
    tags: Mapping[str, str], stream_tags: Mapping[str, str], duration_ns: int | None
) -> int | None:
    """None if there is none, or if it is known not to be the recording's."""
    tags = {name.lower(): text for name, text in tags.items()}
    try:
        if captured := tags.get("com.apple.quicktime.creationdate"):
            return to_ns(moment_from(captured))
        written_ns = to_ns(moment_from(tags.get("creation_time", "")))
    except ValueError:
        return None
    if _CONVERTERS.search(" ".join([tags.get("encoder", ""), *stream_tags.values()])):
        return None
    if any(name.startswith("com.android.") for name in tags):  # its header is written as recording stops
        return written_ns - duration_ns if duration_ns else None
    return written_ns
