import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from sparse_ard.runtime import count_threads, in_jobs, serial_blas


def blas_threads():
    return {pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()}


@pytest.fixture
def two_blas_threads():
    """Set from a thread that then ends, so that, as in a new process, no thread has a claim on the setting."""
    with serial_blas():
        blas = ThreadpoolController().select(user_api="blas")
    if not blas.info():
        pytest.skip("this BLAS has no setting for its threads")
    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(blas.limit, limits=2).result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limit.restore_original_limits).result()


@pytest.mark.parametrize("first_to_leave", [0, 1])
@pytest.mark.usefixtures("two_blas_threads")
def test_fits_that_overlap_in_living_threads_keep_blas_serial_and_then_restore_it(first_to_leave):
    before = blas_threads()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        fits = [(first, serial_blas()), (second, serial_blas())]
        for thread, block in fits:
            thread.submit(block.__enter__).result()
        for thread, block in (fits[first_to_leave], fits[1 - first_to_leave]):
            assert thread.submit(blas_threads).result() == {1}
            thread.submit(block.__exit__, None, None, None).result()
        assert blas_threads() == before


def test_the_callers_own_limit_on_blas_is_restored():
    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=2):
        before = blas.info()
        with serial_blas():
            assert all(pool["num_threads"] == 1 for pool in blas.info())
        assert blas.info() == before


def test_n_jobs_none_follows_parallel_config():
    both_running = threading.Barrier(2, timeout=30)
    with parallel_config(n_jobs=2):
        assert (count_threads(None), count_threads(1)) == (2, 1)
        assert sorted(in_jobs(lambda _: both_running.wait(), range(2), None)) == [0, 1]
    assert count_threads(None) == 1


def test_the_multiprocessing_backend_runs_a_closure_in_other_processes():
    offset = 10
    with parallel_config("multiprocessing", n_jobs=2):
        sums, processes = zip(*in_jobs(lambda n: (n + offset, os.getpid()), range(3), None), strict=True)
    assert sums == (10, 11, 12)
    assert os.getpid() not in processes
