"""Frames of every library give the fit of their numbers, and text and categories are factors."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import sparse_ard as sa
from sparse_ard.regression.factors import learn_encoding

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["rain", "sun", "wind"])
frame.insert(1, "soil", rng.choice(["clay", "loam", "sand"], 300))
frame["plot"] = pd.Categorical(rng.choice([1, 2, 3, 4], 300))
signal = 2 * frame.rain + frame.soil.map({"clay": 0, "loam": 3, "sand": -1}) + 2 * (frame["plot"] == 2)
y = signal + 0.2 * rng.normal(size=300)
numbers = frame[["rain", "sun", "wind"]]


@pytest.mark.parametrize("model", [sa.SparseARD(), sa.STSBL(), sa.WeightedLasso(0.5)], ids=repr)
def test_text_and_categories_have_an_effect_for_each_level(model):
    model = clone(model).fit(frame, y)
    assert {"rain", "soil[loam]", "plot[2]"} <= set(model.summary().index)
    assert model.feature_names_in_.tolist() == frame.columns.tolist()
    reordered = frame.assign(soil=frame.soil.astype("category"), plot=frame["plot"].astype(int))[:5]
    assert_allclose(model.predict(reordered), signal[:5], atol=0.15)
    with pytest.raises(ValueError, match="such a frame"):
        model.predict(np.zeros((2, 5)))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_is_a_level_and_an_unseen_one_is_average(dtype):
    holed = frame.assign(soil=frame.soil.where(frame.soil != "loam").astype(dtype))
    model = sa.SparseARD().fit(holed, y)
    assert "soil[missing]" in model.summary().index
    assert model.score(holed, signal) > 0.999
    each = [model.predict(frame.assign(soil=level)) for level in ("clay", "sand", None)]
    with pytest.warns(UserWarning, match="never saw, 'peat'"):
        assert_allclose(model.predict(frame.assign(soil="peat")), np.mean(each, axis=0))


def test_a_stream_needs_its_levels_declared():
    ordered = frame.assign(y=y).sort_values("soil")
    blocks = ordered[:50], ordered[50:]
    model = sa.ARD().partial_fit(blocks[0][frame.columns], blocks[0].y)
    with pytest.raises(ValueError, match="'soil' that the first block lacked"):
        model.partial_fit(blocks[1][frame.columns], blocks[1].y)
    model = sa.ARD()
    for block in blocks:
        model.partial_fit(block[frame.columns].astype({"soil": pd.CategoricalDtype(["clay", "loam", "sand"])}), block.y)
    assert model.score(frame, signal) > 0.999


def test_very_many_levels_stay_sparse():
    shops = pd.DataFrame({"price": rng.normal(size=20_000), "shop": pd.Categorical(np.arange(20_000) % 1000)})
    table = learn_encoding(shops).apply(shops)
    assert sparse.issparse(table)
    assert_allclose(table @ np.append(1, np.arange(1000)), shops.price + shops.shop.astype(int))


def test_polars():
    pl = pytest.importorskip("polars")
    table = pl.DataFrame({name: frame[name].tolist() for name in frame})
    table = table.with_columns(pl.col("plot").cast(pl.String).cast(pl.Categorical))
    expected = sa.ARD().fit(frame, y, np.full(300, 2))
    for form in table, table.lazy():
        model = sa.ARD().fit(form, pl.Series(y.to_numpy()), pl.Series([2] * 300))
        assert_allclose(model.predict(form), expected.predict(frame), atol=1e-3)
    with pytest.raises(ValueError, match="'sun', contains NaN at row 0"):
        sa.ARD().fit(table.with_columns(pl.col("sun").shift()), y)


def test_xarray():
    xr = pytest.importorskip("xarray")
    named = xr.DataArray(numbers.to_numpy(), {"column": list(numbers)}, ("row", "column"))
    target, expected = xr.DataArray(y.to_numpy(), dims="row"), sa.ARD().fit(numbers, y)
    for form in named, named.to_dataset("column"), named.drop_vars("column"), named.chunk(row=100):
        model = sa.ARD().fit(form, target, xr.ones_like(target))
        assert_allclose(model.predict(form), expected.predict(numbers))
    assert "rain" in sa.ARD().fit(named, target).summary().index


@pytest.mark.parametrize("width", [3, 700])
@pytest.mark.parametrize("model", [sa.SparseARD(), sa.ARD(4), sa.STSBL(), sa.WeightedLasso(50)], ids=repr)
def test_no_estimator_keeps_or_changes_the_callers_arrays(model, width):
    X = np.random.default_rng(1).normal(size=(60, width))
    given = [X, np.append(-999, 5 * X[1:, 0] + X[:0:-1, 1]), np.linspace(1, 2, 60), np.ones(60), np.arange(60) // 3]
    before = [array.copy() for array in given]
    model = clone(model).fit(*given)
    assert all(map(np.array_equal, given, before))
    watched = [weakref.ref(array) for array in given]
    del X, given
    gc.collect(0)
    assert [array() for array in watched] == [None] * 5
    assert model.coef_.shape == (width,)
