"""Regression on tables that are never held in memory."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LassoCV, SGDRegressor

import sparse_ard as sa
from benchmarks.harness import race

COEF = np.append([1.0, -2.0, 0.5, 0.01], np.zeros(46))


def peak_gigabytes():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def table_dask():
    """Rows are generated in blocks of 200,000 on two single-threaded workers, and the time includes generating them.

    That is done twice, since a second pass looks for wild rows.
    """
    import dask.array as da
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": "2GB"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        for n_rows in 400_000, 1_000_000, 10_000_000, 100_000_000:
            rng = da.random.default_rng(n_rows)
            X = rng.standard_normal((n_rows, 50), chunks=(200_000, 50))
            y = X @ COEF + rng.standard_normal(n_rows, chunks=200_000)
            start = time.perf_counter()
            model = sa.SparseARD().fit(X, y)
            seconds = time.perf_counter() - start
            if n_rows >= 1_000_000:  # The first run only loads the code
                yield {
                    "input": f"{n_rows:,} × 50",
                    "seconds": seconds,
                    "per million rows": seconds / n_rows * 1e6,
                    "peak of a worker (GB)": max(client.run(peak_gigabytes).values()),
                    "added + missed": sa.support_error(model, COEF).total,
                }


def in_blocks(kind, X, y):
    model = kind()
    for start in range(0, len(X), 20_000):
        model.partial_fit(X[start : start + 20_000], y[start : start + 20_000])


def table_other_sources():
    """`partial_fit` takes blocks of 20,000 rows. Its peer makes one inexact pass of gradient descent."""
    rng = np.random.default_rng(2027)
    for n_rows in 40_000, 1_000_000:
        X, name = rng.normal(size=(n_rows, 50)), f"{n_rows:,} × 50"
        y = X @ COEF + rng.normal(size=n_rows)
        peer = {"SGDRegressor": partial(in_blocks, SGDRegressor, X, y)}
        yield race("partial_fit", name, partial(in_blocks, sa.SparseARD, X, y), peer, budget=0.5)
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder) / "X.npy", X)
            mapped = np.load(Path(folder) / "X.npy", mmap_mode="r")
            peer = {"LassoCV": partial(LassoCV().fit, mapped, y)}
            yield race("memory map", name, partial(sa.SparseARD().fit, mapped, y), peer, budget=0.5, warm_up=False)
    for shape in (5_000, 500), (20_000, 3_000):
        X = sparse.random_array(shape, density=10 / shape[1], format="csr", rng=rng)
        y = X[:, :50] @ np.sign(COEF) + 0.05 * rng.normal(size=shape[0])
        ours, peer = partial(sa.SparseARD().fit, X, y), {"LassoCV": partial(LassoCV().fit, X, y)}
        yield race("sparse, 10 values a row", f"{shape[0]:,} × {shape[1]:,}", ours, peer, budget=0.5, warm_up=False)
