"""What the formats for tracks have a file for: each recording, and each start of a node."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

from fish_core.errors import SettingsError, SourceError
from fish_report.exports.job import ExportJob
from fish_report.exports.text import file_stem
from fish_report.ledger import SourceRow
from fish_runtime.store.sighting_rows import stints


@dataclass(frozen=True)
class Sequence:
    """A recording, or what a node saw between one start and the next."""

    stem: str  # for its file; no two are alike
    source: SourceRow
    run_id: int | None = None
    span_ns: tuple[float, float] = (-math.inf, math.inf)

    def image_names(self) -> list[str]:
        """Of each frame, if this is a folder of images that still holds as many as were read."""
        path = Path(self.source.path)
        if self.source.is_live or path.is_file():
            return []
        from fish_camera.stereo.opening import images_in  # slow to load

        with suppress(SourceError):
            if (images := images_in(path / "*" if path.is_dir() else path)) is not None:
                return list(images.names) if len(images.names) == self.source.frames else []
        return []


def sequences(job: ExportJob) -> list[Sequence]:
    found, stems = [], _stems(job.ledger.sources)
    for source in _chosen_sources(job):
        runs = stints(job.db, source.id) if source.is_live else []
        if len(runs) < 2:
            found.append(Sequence(stems[source.id], source))
            continue
        edges = [-math.inf, *(each.start_ns for each in runs[1:]), math.inf]
        for at, run in enumerate(runs):
            stem = f"{stems[source.id]}-run{run.run_id}"
            found.append(Sequence(stem, source, run.run_id, (edges[at], edges[at + 1])))
    return found


def _chosen_sources(job: ExportJob) -> list[SourceRow]:
    sources, wanted = list(job.ledger.sources.values()), job.settings.source
    if wanted is None:
        return sources
    typed = PurePosixPath(wanted.replace("\\", "/"))
    exact = [each for each in sources if wanted == each.path or str(typed) == each.name]
    if found := exact or [each for each in sources if PurePosixPath(each.name).name == typed.name]:
        return found
    nearest = get_close_matches(wanted, [each.name for each in sources], n=3, cutoff=0)
    raise SettingsError(
        f"{job.ledger.folder}: holds no recording {wanted!r}. Did you mean {' or '.join(nearest)}?"
    )


def _stems(sources: dict[int, SourceRow]) -> dict[int, str]:
    """Those that are alike get their source's id, which may make one like a third."""
    stems = {
        each.id: file_stem(each.name.removesuffix(PurePosixPath(each.name).suffix))
        for each in sources.values()
    }
    while len(uses := Counter(stem.casefold() for stem in stems.values())) < len(stems):
        stems = {key: stem if uses[stem.casefold()] == 1 else f"{stem}-{key}" for key, stem in stems.items()}
    return stems
