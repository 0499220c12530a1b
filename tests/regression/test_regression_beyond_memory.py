"""Blocks, memory maps, sparse matrices and Dask give the result of the table in memory."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import sparse_ard as sa

MODELS = [sa.SparseARD(), sa.ARD(), sa.STSBL(), sa.WeightedLasso(50)]
X, y, _ = sa.datasets.gaussian(3000, 20, correlation=0.5)
X = X + np.logspace(0, 8, 20)
weights = np.random.default_rng(0).integers(0, 4, 3000)


def assert_same_fit(model, expected):
    assert_array_equal(model.support_, expected.support_)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_partial_fit(model):
    streamed = clone(model)
    for block in np.split(np.arange(3000), [2, 3, 500, 2999]):
        streamed.partial_fit(X[block], y[block], 1 + weights[block] / 10, weights[block])
    assert_same_fit(streamed, clone(model).fit(X, y, 1 + weights / 10, weights))
    assert ("partial_fit" in str(streamed.summary())) == isinstance(model, sa.SparseARD)


def test_partial_fit_continues_a_fit_and_survives_a_bad_block():
    model = sa.SparseARD().fit(X[:1000], y[:1000])
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X[:5] * np.nan, y[:5])
    assert_same_fit(model.partial_fit(X[1000:], y[1000:]), sa.SparseARD().fit(X, y))


def test_partial_fit_refuses_targets_in_another_order():
    targets = pd.DataFrame({"up": y, "down": -y})
    with pytest.raises(ValueError, match="y has its columns in another order.*up, down"):
        sa.ARD().partial_fit(X, targets).partial_fit(X, targets[["down", "up"]])


def test_too_many_columns_for_moments_are_refused_before_they_are_allocated():
    tracemalloc.start()
    with pytest.raises(ValueError, match="50,000 columns.*at most 20,000"):
        sa.SparseARD().partial_fit(np.ones((3, 50_000)), np.ones(3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8


def test_jobs_too_large_for_memory_are_told_their_size(monkeypatch):
    import dask.array as da

    monkeypatch.setattr("sparse_ard.memory.spare_memory", lambda: 4e9)
    wide, huge = np.ones((3, 20_000)), np.broadcast_to(np.ones(10**6), (1000, 10**6))
    for fit, table, message in [
        (sa.SparseARD().partial_fit, wide, "20,000 columns needs about 12.8 GB"),
        (sa.ARD().fit, da.from_array(wide), "20,000 columns needs about 12.8 GB"),
        (sa.WeightedLasso().fit, huge, "1,000,000 columns needs about 8.0 GB"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(table, np.ones(len(table)))


def test_dask_without_a_cluster_stays_in_this_process(tmp_path):
    import dask.array as da

    h5py = pytest.importorskip("h5py")
    readers = set()

    def note_reader(block):
        readers.add(os.getpid())
        return block

    with h5py.File(tmp_path / "table.h5", "w") as file:
        lazy = da.from_array(file.create_dataset("X", data=X), (300, 8)).map_blocks(note_reader, meta=np.empty((0, 0)))
        assert_same_fit(sa.SparseARD().fit(lazy, y), sa.SparseARD().fit(X, y))
    assert readers == {os.getpid()}


def test_columns_of_a_merged_frame_stay_paired():
    import dask.dataframe as dd

    rng = np.random.default_rng(0)
    left = pd.DataFrame(
        {"k": range(3000), "a": X[:, 0], "b": X[:, 1], "soil": rng.choice(["clay", "loam", "sand"], 3000)}
    )
    right = pd.DataFrame({"k": range(3000), "w": weights + 1.0, "n": weights[::-1]})
    right["y"] = 3 * left.a + 2 * (left.soil == "loam") + 0.01 * rng.normal(size=3000) / np.sqrt(right.w)
    right = right.sample(frac=1, random_state=0, ignore_index=True)
    lazy, plain = (
        dd.from_pandas(left, npartitions=5).merge(dd.from_pandas(right, npartitions=4), on="k"),
        left.merge(right),
    )
    found = []
    for frame in lazy.query("b > 1"), plain.query("b > 1"):
        table = frame[["a", "b", "soil"]]
        found.append(sa.ARD().fit(table, 2 * frame.y, frame.w, frame.n))
        assert found[-1].score(table, 2 * frame.y, frame.w) > 0.999
    assert_same_fit(*found)
    assert found[0].noise_var_ == pytest.approx(found[1].noise_var_)


def test_frames_that_are_divided_differently_are_paired_by_position():
    import dask.dataframe as dd

    table, target = dd.from_pandas(pd.DataFrame(X), npartitions=3), dd.from_pandas(pd.Series(y), chunksize=1100)
    assert_same_fit(sa.ARD().fit(table, target), sa.ARD().fit(X, y))


def test_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", X)
    assert_same_fit(sa.SparseARD().fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y), sa.SparseARD().fit(X, y))


@pytest.mark.parametrize("model", [sa.SparseARD(), sa.WeightedLasso(0.5)], ids=repr)
@pytest.mark.parametrize("shape", [(2000, 40), (150, 900)])
def test_sparse_matrix_with_a_dense_column_of_large_mean(model, shape):
    rng = np.random.default_rng(0)
    table = rng.normal(size=shape) * (rng.random(shape) < 0.1)
    table[:, 0] = 1e8 + rng.normal(size=shape[0])
    target = table[:, :3] @ [1.0, 2.0, 3.0] + 0.1 * rng.normal(size=shape[0])
    row_weights = weights[: shape[0]]
    expected = clone(model).fit(table, target, row_weights)
    assert expected.support_[:3].all()
    assert_same_fit(clone(model).fit(sparse.coo_array(table), target, row_weights), expected)


def test_a_large_sparse_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    table = sparse.random(30_000, 8_000, density=1e-3, format="csr", random_state=rng)
    target = table[:, :4] @ np.ones(4) + 0.05 * rng.normal(size=30_000)
    sa.SparseARD().fit(X, y)
    tracemalloc.start()
    model = sa.SparseARD().fit(table, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.flatnonzero(model.support_).tolist() == [0, 1, 2, 3]
    assert peak < 1e8


class TestOnACluster:
    @pytest.mark.parametrize("model", MODELS, ids=repr)
    def test_arrays(self, client, model):
        import dask.array as da

        lazy, expected = da.from_array(X, (700, 8)), clone(model).fit(X, y, weights)
        fitted = clone(model).fit(lazy, da.from_array(y, 1000), weights)
        assert_same_fit(fitted, expected)
        assert_allclose(fitted.predict(lazy).compute(), expected.predict(X), atol=1e-4)

    def test_frames_with_an_empty_partition_and_an_exact_target(self, client):
        import dask.dataframe as dd

        frame = pd.DataFrame(X[:, :5], columns=list("abcde")).assign(y=2 * X[:, 1] + 1e-8 * y[::-1], row=range(3000))
        lazy = dd.from_pandas(frame, npartitions=6).query("row >= 600")
        fitted = sa.SparseARD().fit(lazy[list("abcde")], lazy.y)
        expected = sa.SparseARD().fit(frame[list("abcde")][600:], frame.y[600:])
        assert fitted.summary().index.tolist() == ["b"]
        assert fitted.noise_var_ == pytest.approx(expected.noise_var_, rel=1e-3, abs=0)
        std = fitted.predict(lazy[list("abcde")], return_std=True)[1]
        assert_allclose(std.compute(), expected.predict(frame[list("abcde")][600:], return_std=True)[1], rtol=1e-3)

    def test_sweep_through_joblib(self, client):
        with parallel_config("dask"):
            swept = sa.ARD("aicc", n_jobs=2).fit(X, y)
        assert_same_fit(swept, sa.ARD("aicc").fit(X, y))

    def test_a_worker_stops_midway(self, client, tmp_path):
        import dask.array as da

        def exit_once(block, marker, block_id=None):
            if block_id[0] == 5 and not marker.exists():
                marker.touch()
                os._exit(1)
            return block

        lazy = da.from_array(X, (300, -1)).map_blocks(exit_once, tmp_path / "stopped", meta=np.empty((0, 0)))
        assert_same_fit(sa.SparseARD().fit(lazy, y), sa.SparseARD().fit(X, y))
        assert (tmp_path / "stopped").exists()
