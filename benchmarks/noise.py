"""Noise that is not plain: what `noise="auto"` does to false terms, true terms, predictions and time."""

import tracemalloc
from functools import partial

import numpy as np
from scipy.signal import lfilter
from sklearn.model_selection import KFold

import sparse_ard as sa
from benchmarks.harness import best_time
from benchmarks.real_tables import REGRESSION, tables

SHAPE, TRUE_COEF = (200, 21), np.array([1.0, -1.0, 1.0])
KINDS = "white", "auto"


def filtered(rng, moving, recursive, shape=SHAPE):
    return lfilter(moving, recursive, rng.normal(size=(shape[0] + 100, *shape[1:])), axis=0)[100:]


def ar(rng, rho, shape=SHAPE):
    return filtered(rng, [1], [1, -rho], shape)


def unrelated(table):
    """The first column as the target of the others."""
    return table[:, 1:], table[:, 0]


def blocks(rng, offset, block):
    return unrelated(rng.normal(size=SHAPE) + offset * rng.normal(size=(10, SHAPE[1]))[block])


def in_proportion(rng):
    X = rng.lognormal(size=(200, 20))
    return X, X[:, 5] * rng.normal(size=200)


def rare_dummies(rng):
    y = rng.normal(size=200)
    y[rng.choice(200, 2, replace=False)] += rng.uniform(6, 30)
    return (rng.random((200, 20)) < 0.02).astype(float), y


NULL = {
    "plain noise": lambda rng: unrelated(rng.normal(size=SHAPE)),
    "AR(0.9) series": lambda rng: unrelated(ar(rng, 0.9)),
    "random walks": lambda rng: unrelated(rng.normal(size=SHAPE).cumsum(axis=0)),
    "random walks that drift": lambda rng: unrelated(rng.normal(1, size=SHAPE).cumsum(axis=0)),
    "random walks of 25 rows": lambda rng: unrelated(rng.normal(size=(25, 21)).cumsum(axis=0)),
    "twenty short walks, unlabelled": lambda rng: unrelated(
        rng.normal(size=(20, 10, 21)).cumsum(axis=1).reshape(SHAPE)
    ),
    "smoothed series": lambda rng: unrelated(filtered(rng, np.hanning(15), [1])),
    "seasons of twelve rows": lambda rng: unrelated(filtered(rng, [1], [1, *[0] * 11, -0.8])),
    "ten blocks that share offsets": lambda rng: blocks(rng, 1, np.arange(200) // 20),
    "ten blocks, offsets three times the noise": lambda rng: blocks(rng, 3, np.arange(200) // 20),
    "ten scattered groups, labelled": lambda rng: (
        *blocks(rng, 1, np.arange(200) % 10),
        None,
        None,
        np.arange(200) % 10,
    ),
    "noise in proportion to a lognormal column": in_proportion,
    "columns and noise that swell together": lambda rng: unrelated(
        rng.normal(size=SHAPE) * rng.lognormal(0, 0.7, (200, 1))
    ),
    "weights that overstate the differences": lambda rng: (
        *unrelated(rng.normal(size=SHAPE)),
        rng.lognormal(5, 1, 200).round(),
    ),
    "rare dummies and two outliers": rare_dummies,
}


def three_terms(rng, X=None, noise=None):
    X = rng.normal(size=(200, 20)) if X is None else X
    return X, X[:, :3] @ TRUE_COEF + (rng.normal(size=len(X)) if noise is None else noise)


def spoiled(rng, rows, column=None):
    X, y = three_terms(rng)
    (y if column is None else X[:, column])[rows] = -999
    return X, y


def ordered(rng, order):
    X, y = three_terms(rng)
    return X[rows := order(X, y)], y[rows]


THREE_TERMS = {
    "plain noise": three_terms,
    "one −999 in y": partial(spoiled, rows=[7]),
    "three −999 in a column": partial(spoiled, rows=[7, 50, 99], column=1),
    "half of y is −999": partial(spoiled, rows=slice(None, None, 2)),
    "half of a column is −999": partial(spoiled, rows=slice(None, None, 2), column=1),
    "rows sorted by y": partial(ordered, order=lambda X, y: y.argsort()),
    "rows sorted by y, rounded": partial(ordered, order=lambda X, y: y.round().argsort(kind="stable")),
    "rows sorted by y within two classes": partial(ordered, order=lambda X, y: np.lexsort([y, X[:, 0] > 0])),
    "rows sorted by a column": partial(ordered, order=lambda X, y: X[:, 0].argsort()),
    "AR(0.9) noise, independent columns": lambda rng: three_terms(rng, noise=ar(rng, 0.9, (200,))),
    "random walks": lambda rng: three_terms(rng, *NULL["random walks"](rng)),
    "noise in proportion to a column": lambda rng: three_terms(rng, *in_proportion(rng)),
    "Student noise, 2 degrees of freedom": lambda rng: three_terms(rng, noise=0.7 * rng.standard_t(2, 200)),
}


def fooled(model, n_true=0):
    return model.inclusion_prob_[n_true:].max() > 0.95


def table_noise_terms():
    """Percentages of 200 tables of 20 columns, with other seeds than the tests. Sure is a probability above 0.95."""
    for n_true, cases in (0, NULL), (3, THREE_TERMS):
        for case, make in cases.items():
            row = {"true terms": n_true, "noise": case}
            for kind in KINDS:
                models = [
                    sa.SparseARD(noise=kind).fit(*make(np.random.default_rng(seed))) for seed in range(1000, 1200)
                ]
                row[f"sure of a false term, {kind}"] = 100 * np.mean([fooled(model, n_true) for model in models])
                found = 100 * np.mean([model.inclusion_prob_[:3].min() > 0.95 for model in models])
                row[f"sure of all three, {kind}"] = found if n_true else np.nan
            yield row


def table_noise_real():
    """Five shuffled folds. Coverage is the percentage of held-out rows within 1.96 standard deviations."""
    for name, X, y in tables(REGRESSION):
        row = {"table": name}
        for kind in KINDS:
            scores, inside = [], []
            for train, test in KFold(5, shuffle=True, random_state=0).split(X):
                model = sa.SparseARD(noise=kind).fit(X[train], y[train])
                mean, std = model.predict(X[test], return_std=True)
                scores.append(model.score(X[test], y[test]))
                inside.extend(np.abs(y[test] - mean) < 1.96 * std)
            row |= {f"R², {kind}": np.mean(scores), f"coverage, {kind}": 100 * np.mean(inside)}
        yield row | {"found in all the rows": repr(sa.SparseARD().fit(X, y).noise_)[6:-1]}


def table_noise_cost():
    """Three true terms. Memory is the peak beyond the table itself."""
    rng = np.random.default_rng(2027)
    for shape in (200, 20), (5_000, 50), (500, 50_000), (1_000_000, 100):
        X = rng.standard_normal(shape)
        for case, noise in ("plain", None), ("AR(0.9)", ar(rng, 0.9, shape[:1]) / 2):
            row, y = {"input": f"{shape[0]:,} × {shape[1]:,}", "noise": case}, three_terms(rng, X, noise)[1]
            for kind in KINDS:
                fit = partial(sa.SparseARD(noise=kind).fit, X, y)
                row[f"{kind} (s)"] = best_time(fit, budget=0.3)
                tracemalloc.start()
                fit()
                row[f"{kind} (MB)"] = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
            yield row
