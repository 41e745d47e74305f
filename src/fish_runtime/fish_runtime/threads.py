"""One budget covers every thread. We spend it on segments and decoders, so the libraries get none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cv2
from threadpoolctl import threadpool_limits


@cache
def hold_to_one_thread() -> None:
    """For good, in a cluster's worker, whose own threads are its budget."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


@contextmanager
def thread_budget(wanted: int | None = None) -> Iterator[int]:
    """Hold BLAS and OpenCV to the calling thread, and give the number of cores to use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield wanted or cores
    finally:
        cv2.setNumThreads(before)
