"""Threads, processes, progress, interruption and limits."""

import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info

import sparse_ard as sa

X, y = make_blobs(1400, 10, random_state=0)  # Enough for the index and two threads to be used
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and resource limits")


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_fits_repeat_in_threads_and_after_pickling():
    model = sa.ClassNeRV(n_jobs=2).fit(X, y)
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        for positions in pool.map(lambda _: sa.ClassNeRV(n_jobs=2).fit_transform(X, y), range(2)):
            assert_array_equal(positions, model.embedding_)
    assert threadpool_info() == before
    placed = model.transform(X[:30] + 0.1)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X[:30] + 0.1), placed)


@linux_only
def test_a_forked_child_gives_its_parents_map_and_the_run_that_compiles_that_of_later_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    run("""
import multiprocessing, sys
import numpy as np
from sparse_ard import ClassNeRV
X = np.random.default_rng(0).normal(size=(1400, 30))
def fit():
    return ClassNeRV(n_jobs=2).fit_transform(X, X[:, 0] > 0)
def in_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(fit).get(300)
compiling, from_cache, after_parent = in_child(), fit(), in_child()
assert np.array_equal(compiling, from_cache) and np.array_equal(from_cache, after_parent)
assert "matplotlib" not in sys.modules
""")


def test_maps_work_without_compiling(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    run("""
import numpy as np, sparse_ard as sa
X = np.random.default_rng(0).normal(size=(8, 3)) + 9 * np.repeat([[0], [1]], 4, axis=0)
for kernel in "gaussian", "student":
    model = sa.ClassNeRV(perplexity=3, multiscale=False, kernel=kernel).fit(X, X[:, 0] > 4)
    assert model.quality().map_accuracy == 1 and np.isfinite(model.transform(X + 0.1)).all()
""")


@linux_only
def test_fits_past_a_limit_are_refused_under_a_cap_on_memory_and_time():
    run("""
import resource
import numpy as np, pytest, sparse_ard as sa
sa.ClassNeRV
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for n, options, message in [
    (25_001, {"method": "exact"}, "at most 25,000. Use method='neighbors'"),
    (24_000, {"method": "exact"}, "needs about 4.6 GB.*method='neighbors'"),
    (10**6, {"perplexity": 1000}, "Lower the perplexity"),
    (2001, {"optimizer": "BFGS"}, "L-BFGS-B"),
]:
    with pytest.raises(ValueError, match=message):
        sa.ClassNeRV(**options).fit(np.arange(n)[:, None])
""")


@pytest.mark.parametrize("n", [200, 1400])
def test_progress_rises_to_one_and_is_silent_unless_asked(n, capsys):
    shares = []
    sa.ClassNeRV().fit(X[:n], y[:n], callback=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert capsys.readouterr() == ("", "")


def test_a_bar_on_request(capsys):
    sa.ClassNeRV(progress=True).fit(X[:100])
    assert "ClassNeRV" in capsys.readouterr().err


def test_ctrl_c_stops_a_fit_and_leaves_it_unfitted():
    def interrupt(share):
        if share > 0.1:
            signal.raise_signal(signal.SIGINT)

    model, previous = sa.ClassNeRV(), signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callback=interrupt)
    signal.signal(signal.SIGINT, previous)
    with pytest.raises(NotFittedError):
        model.transform(X)
