"""Cut work into slices, and spread it over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


def slices(count: int, size: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + size, count)) for first in range(start, count, size)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def safe_to_factor(rows: int) -> AbstractContextManager:
    """One thread for large matrices: OpenBLAS's threaded Cholesky can crash at 16,000 rows."""
    return _blas().limit(limits=1) if rows > 10_000 else nullcontext()


@contextmanager
def workers() -> Iterator[Callable[..., Iterator]]:
    """A map() over as many threads as BLAS would use, while BLAS itself keeps to one."""
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield pool.map


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """map() on every core. Ctrl-C cancels the jobs not yet begun."""
    jobs = list(jobs)
    if len(jobs) < 2:
        yield from map(work, jobs)
        return
    with workers() as spread:
        yield from spread(work, jobs)
