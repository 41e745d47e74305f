"""Reads a generator ahead on a thread, so that decoding goes on while its frames are worked on."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Generator[Item, None, None], depth: int = 4) -> Generator[Item, None, None]:
    """None of the items may be None. An error is raised in its turn."""
    with closing(items), ThreadPoolExecutor(1, "decoder") as pool:
        coming = deque(pool.submit(lambda: next(items, None)) for _ in range(depth))
        try:
            while (item := coming.popleft().result()) is not None:
                coming.append(pool.submit(lambda: next(items, None)))
                yield item
        finally:
            for future in coming:
                future.cancel()
