"""Timing and peak memory."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

import numpy as np
import psutil

Row = tuple[str, str]  # what was measured, and the result


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def median_time(work: Callable[[], Any], repeats: int = 5) -> float:
    return float(np.median([timed(work)[0] for _ in range(repeats)]))


@contextmanager
def peak_memory() -> Iterator[list[float]]:
    """Yields a list whose one item ends as the peak GB of all child processes together."""
    peak, done = [0.0], Event()

    def watch() -> None:
        while not done.wait(0.02):
            try:
                children = psutil.Process().children(recursive=True)
                total = sum(c.memory_info().rss for c in children if c.pid not in before)
                peak[0] = max(peak[0], total / 1e9)
            except psutil.NoSuchProcess:
                continue

    before = {child.pid for child in psutil.Process().children(recursive=True)}
    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def isolated(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of a call in a new process, and that whole process's peak memory in GB."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as pool, peak_memory() as peak:
        result = pool.submit(work, *arguments).result()
    return result, peak[0]
