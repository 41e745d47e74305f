"""Works blocks' segments on a pool of workers, and commits each as its turn comes."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice

from fish_core.errors import SettingsError, SourceError
from fish_core.frames import NS_PER_S
from fish_runtime.archive.blocks import Block
from fish_runtime.archive.stints import Stint, Worked
from fish_runtime.workers import Workers

REPORT_EVERY_S = 0.25
MAX_DECODER_THREADS = 4  # each holds frames of its own
AHEAD_PER_WORKER = 4
LARGE_PICTURE_PIXELS = 1_500_000

# What is being done, and the seconds of footage done and to do.
Progress = Callable[[str, float, float], None]


@dataclass(eq=False)
class _Task:
    block: Block
    stint: Stint
    is_among_last: bool  # other workers will fall idle while it runs
    reached_ns: int = 0
    future: Future[Worked] = field(init=False)


def _pixels(block: Block) -> int:
    return block.members[0].survey.pixels


def _work_in(block: Block) -> int:
    return sum(each.survey.frames for each in block.members) * _pixels(block)


class Batch:
    """Results do not depend on the workers, or on where an earlier run was stopped."""

    def __init__(
        self,
        stints_of: Callable[[Block], Sequence[Stint]],
        commit: Callable[[Block, Worked], None],
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._stints_of, self._commit, self._workers, self._progress = stints_of, commit, workers, progress
        self._stop = threading.Event()
        self._failed: dict[Block, SourceError | SettingsError] = {}
        self._done_ns = self._total_ns = 0

    def run(self, blocks: Sequence[Block]) -> dict[Block, SourceError | SettingsError]:
        """It gives the blocks that failed. The store does not keep those, since another try may work."""
        # The most work first, so that no core is left with a long file at the end.
        to_do, slots = sorted(blocks, key=_work_in, reverse=True), self._workers.slots
        self._total_ns = sum(max(0, block.span_ns - (block.from_ns or 0)) for block in to_do)
        if self._workers.is_local:
            # Two cores on one large picture's decoder need far less memory than a decoder each.
            self._run([each for each in to_do if _pixels(each) > LARGE_PICTURE_PIXELS], (slots + 1) // 2)
            to_do = [each for each in to_do if _pixels(each) <= LARGE_PICTURE_PIXELS]
        self._run(to_do, slots)
        return self._failed

    def _run(self, blocks: Sequence[Block], workers: int) -> None:
        tasks, active = self._tasks(blocks, workers), deque[_Task]()
        with ThreadPoolExecutor(workers) as pool:
            try:
                while self._start_more(tasks, active, pool, workers):
                    running = [task.future for task in active if not task.future.done()]
                    if not any(self._ready(active)):
                        wait(running, REPORT_EVERY_S, FIRST_COMPLETED)
                    for task in list(self._ready(active)):
                        active.remove(task)
                        self._conclude(task)
                        self._done_ns += task.reached_ns
                    reached_ns = self._done_ns + sum(task.reached_ns for task in active)
                    self._progress(
                        "Counting", reached_ns / NS_PER_S, max(self._total_ns, reached_ns) / NS_PER_S
                    )
            except BaseException:
                self._stop.set()
                raise

    def _tasks(self, blocks: Sequence[Block], workers: int) -> Iterator[_Task]:
        for left, block in zip(range(len(blocks))[::-1], blocks, strict=True):
            try:
                stints = self._stints_of(block)
            except SourceError as error:
                self._failed[block] = error
                continue
            for done, stint in enumerate(stints, 1):
                yield _Task(block, stint, is_among_last=left + len(stints) - done < workers - 1)

    def _start_more(self, tasks: Iterator[_Task], active: deque[_Task], pool: Executor, workers: int) -> bool:
        fresh = list(islice(tasks, AHEAD_PER_WORKER * workers - len(active)))
        active.extend(fresh)
        for task in fresh:
            cores = -(-self._workers.slots // min(workers, len(active)))
            decoders = min(MAX_DECODER_THREADS, max(cores, 1 + task.is_among_last))
            task.future = pool.submit(self._work, task, decoders)
        return bool(active)

    def _work(self, task: _Task, decoders: int) -> Worked:
        def on_progress(done_ns: int) -> None:
            if self._stop.is_set() or task.block in self._failed:
                raise CancelledError
            task.reached_ns = max(0, done_ns)

        on_progress(0)
        worked = self._workers.do(task.stint, decoders, on_progress)
        if stretches := worked.result.stretches:
            on_progress(stretches[-1].last_ns - task.stint.segment.start_ns)
        return worked

    @staticmethod
    def _ready(active: deque[_Task]) -> Iterator[_Task]:
        """Those that are done, and that follow no unfinished segment of their block."""
        waiting = set()
        for task in active:
            if task.block not in waiting and task.future.done():
                yield task
            else:
                waiting.add(task.block)

    def _conclude(self, task: _Task) -> None:
        if task.block in self._failed:
            return
        try:
            self._commit(task.block, task.future.result())
        except (SourceError, SettingsError) as error:
            self._failed[task.block] = error
