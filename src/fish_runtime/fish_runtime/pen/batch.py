"""Works stereo recordings' tasks on a pool of workers, and gives their outcomes in order."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from fish_runtime.batch import REPORT_EVERY_S
from fish_runtime.workers import Outcome, Task, Workers

Owner = TypeVar("Owner")


def in_order(
    tasks: Iterable[tuple[Owner, Task[Outcome]]],
    workers: Workers,
    threads: int,
    waiting: Callable[[int], None],
) -> Generator[tuple[Owner, Future[Outcome]], None, None]:
    """Tasks are drawn only as there is room. `waiting` hears the footage done by those not yet given."""
    stop, left, active, done_ns = (
        threading.Event(),
        enumerate(tasks),
        deque[tuple[int, Owner, Future[Outcome]]](),
        dict[int, int](),
    )

    def do(task: Task[Outcome], number: int) -> Outcome:
        def on_progress(reached_ns: int) -> None:
            if stop.is_set():
                raise CancelledError
            done_ns[number] = max(0, reached_ns)

        return workers.do(task, threads, on_progress)

    with ThreadPoolExecutor(workers.slots) as pool:
        try:
            while True:
                for number, (owner, task) in islice(left, workers.slots - len(active)):
                    done_ns[number] = 0
                    active.append((number, owner, pool.submit(do, task, number)))
                if not active:
                    return
                number, owner, future = active.popleft()
                waiting(sum(done_ns.values()))
                while not wait([future], REPORT_EVERY_S).done:
                    waiting(sum(done_ns.values()))
                del done_ns[number]
                yield owner, future
        finally:
            stop.set()
