"""Threads and memory: what the package takes, it gives back, and it keeps within its limits."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event, get_ident

import numpy as np
import psutil
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import learned_kernel as lk
from learned_kernel._support import checks, threads
from learned_kernel.solvers import lapack


def blas_threads(*_):
    return {pool["num_threads"] for pool in threads._blas().info()}


@pytest.fixture
def two_blas_threads():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("This BLAS cannot be given two threads.")
        yield


def test_blas_keeps_to_one_thread_while_the_work_is_spread(two_blas_threads):
    assert list(threads.in_parallel(blas_threads, range(4))) == [{1}] * 4
    assert blas_threads() == {2}


def test_calls_that_overlap_leave_blas_as_it_was(two_blas_threads):
    first_is_in, second_is_in, first_is_out = Event(), Event(), Event()

    def first():
        with threads.workers():
            first_is_in.set()
            second_is_in.wait(30)
        first_is_out.set()

    def second():
        first_is_in.wait(30)
        with threads.workers():
            second_is_in.set()
            return first_is_out.wait(30)

    with ThreadPoolExecutor(1) as pool:
        overlapped = pool.submit(second)
        first()
        assert overlapped.result()
    assert blas_threads() == {2}


def test_every_core_works_where_no_blas_can_be_seen(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(threads, "cpu_count", lambda: 3)
    together = Barrier(3, timeout=30)

    def meet(_):
        together.wait()
        return get_ident()

    assert len(set(threads.in_parallel(meet, range(3)))) == 3


def test_a_large_factor_is_taken_on_one_thread(two_blas_threads, monkeypatch):
    seen, factor = [], lapack.factor
    assert threads.THREADED_FACTOR_ROWS < 16_000  # where OpenBLAS has crashed
    monkeypatch.setattr(threads, "THREADED_FACTOR_ROWS", 10)
    monkeypatch.setattr(lapack, "factor", lambda A: seen.append(blas_threads()) or factor(A))
    for rows in (10, 11):
        lk.solve(np.eye(rows), np.ones(rows), 1)
    assert seen == [{2}, {1}]


def test_a_containers_memory_limit_is_kept(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(checks, "CGROUP_LIMIT", limit)
    limit.write_text(f"{psutil.Process().memory_info().rss + 20_000_000}\n")
    with pytest.raises(MemoryError, match="Gram matrix"):
        lk.gram(np.zeros((3000, 1)))
    limit.write_text("max\n")
    assert lk.gram(np.zeros((3000, 1))).shape == (3000, 3000)
