"""Runs the batch machinery on `Blocks`, with segments of a few seconds."""

from pathlib import Path

from fish_core.frames import NS_PER_S
from fish_core.sources import Survey
from fish_runtime.batch import Batch
from fish_runtime.intake import looking_at, take_in
from fish_runtime.segments import Job
from fish_runtime.store.writer import Run, write_results
from fish_runtime.tables import write_tables
from footage import Blocks, as_frames

RUN = Run("count", {"upstream": "right"}, {})


class Recorded:
    """A `Source` in memory, at 10 frames a second."""

    def __init__(self, pictures, name="clip.mp4", edit=lambda frames: frames):
        self.path, self._events = Path(name), edit(as_frames(pictures))
        self._duration_ns = len(pictures) * NS_PER_S // 10

    def fingerprint(self):
        return str(self.path)

    def survey(self):
        return Survey(self._duration_ns, 1, 1, "")

    def seekable_ns(self):
        return self._duration_ns

    def events(self, start_ns=0, threads=1):
        yield from self._events


def work(folder, sources, segment_s=4, overlap_s=2, threads=1, pipeline=Blocks):
    """The text of passages.csv and of tracks.csv, and the totals."""
    job = Job(pipeline, overlap_s * NS_PER_S, segment_s * NS_PER_S)
    with looking_at(sources) as looked_at, write_results(folder, RUN) as writer:
        batch = Batch(job, writer, threads, lambda *_: None)
        batch.run(take_in(looked_at, writer).recordings)
        assert batch.problems == []
        write_tables(writer)
        tables = [(folder / name).read_text("utf-8") for name in ("passages.csv", "tracks.csv")]
        return *tables, writer.totals()
