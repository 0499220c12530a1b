"""Speed of the regressors beside scikit-learn, celer and skglm."""

import tempfile
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import linear_model as peers

import sparse_ard as sa
from benchmarks.harness import best_time, in_new_process, race

SHAPES = [(200, 200), (2000, 200), (200, 2000), (700, 700), (2000, 2000)]


def problems(shapes=SHAPES, correlations=(0, 0.9)):
    """Gaussian problems with one true term for every 20 rows or columns, whichever are fewer."""
    for shape in shapes:
        for correlation in correlations:
            X, y, _ = sa.datasets.gaussian(*shape, min(shape) // 20, correlation, random_state=2027)
            yield f"{shape[0]:,} × {shape[1]:,}, ρ = {correlation}", X, y


def fit_time(model, X, y, **options):
    with warnings.catch_warnings(action="ignore"):
        return best_time(partial(model.fit, X, y), **{"budget": 0.5} | options)


def table_bayesian():
    """Default settings throughout."""
    for name, X, y in problems():
        default, plain = fit_time(sa.SparseARD(), X, y), fit_time(sa.ARD(), X, y)
        ard = fit_time(peers.ARDRegression(), X, y, warm_up=False)
        omp = fit_time(peers.OrthogonalMatchingPursuitCV(), X, y, warm_up=False)
        yield {
            "input": name,
            "SparseARD (s)": default,
            "× ARDRegression": ard / default,
            "× OMP-CV": omp / default,
            "ARD (s)": plain,
            "ARD × ARDRegression": ard / plain,
        }


def worst_gap(X, y, penalties, coefs):
    """The largest duality gap along a path, as a share of ‖y‖²."""
    residual = y - coefs @ X.T
    dual = residual / np.maximum(np.abs(residual @ X).max(axis=1) / penalties, 1)[:, None]
    primal = (residual**2).sum(axis=1) / 2 + penalties * np.abs(coefs).sum(axis=1)
    return np.max(primal - dual @ y + (dual**2).sum(axis=1) / 2) / (y @ y)


def peer_paths(X, y, penalties):
    """Each peer's path as a function of its own tolerance."""
    import celer
    import skglm

    alphas, X = penalties / len(y), np.asfortranarray(X)
    return {
        "scikit-learn": lambda tol: peers.lasso_path(X, y, alphas=alphas, tol=tol, max_iter=10**5)[1].T,
        "celer": lambda tol: celer.celer_path(X, y, "lasso", alphas=alphas, tol=tol, max_iter=200)[1].T,
        "skglm": lambda tol: skglm.Lasso(tol=tol * alphas[0], fit_intercept=False).path(X, y, alphas)[1].T,
    }


def table_lasso_path():
    """100 penalties. Each peer gets the loosest tolerance, in powers of ten, that reaches a gap of 1e-8 ‖y‖²."""
    gap = 1e-8
    for name, X, y in problems([*SHAPES, (500, 20_000)]):
        ours = partial(sa.lasso_path, X, y, tol=gap)
        path, calls = ours(), {}
        assert worst_gap(X, y, path.penalties, path.coefs) <= gap
        with warnings.catch_warnings(action="ignore"):
            for peer, solve in peer_paths(X, y, path.penalties).items():
                tolerances = (gap / 10**power for power in range(5))
                if tol := next((tol for tol in tolerances if worst_gap(X, y, path.penalties, solve(tol)) <= gap), None):
                    calls[peer] = partial(solve, tol)
            yield race("lasso_path", name, ours, calls, budget=0.3, warm_up=False)


def name_of(peer):
    return ("celer " if type(peer).__module__.startswith("celer") else "") + type(peer).__name__


class ARDRegressionSweep:
    """scikit-learn's ARD at 13 pruning thresholds, as many values as our shortest sweep tries."""

    def fit(self, X, y):
        return [peers.ARDRegression(threshold_lambda=value).fit(X, y) for value in np.geomspace(10, 1e4, 13)]


def table_other_features():
    """The sweeps run beside a sweep of scikit-learn's ARD, and beside its fastest selectors of any kind."""
    import celer

    for name, X, y in problems([(150, 40), (1200, 400)], [0.5]):
        frame, alpha = pd.DataFrame(X).add_prefix("x"), np.abs(X.T @ y).max() / len(y) / 20
        selectors = [peers.LassoCV(), peers.OrthogonalMatchingPursuitCV()]
        lassos = [peers.Lasso(alpha, tol=1e-9), celer.Lasso(alpha, tol=1e-9)]
        ards, sweeps = [peers.ARDRegression()], [ARDRegressionSweep()]
        for feature, model, table, rivals in [
            ("SparseARD, DataFrame", sa.SparseARD(), frame, selectors),
            ("STSBL, AICc sweep", sa.STSBL(), X, selectors),
            ("STSBL, AICc sweep", sa.STSBL(), X, sweeps),
            ("STSBL greedy, AICc sweep", sa.STSBL("map-greedy"), X, sweeps),
            ("ARDvi, AICc sweep", sa.ARD(inflation="aicc"), X, sweeps),
            ("ARDr, AICc sweep", sa.ARD(penalty="aicc", penalty_cap=0.1), X, sweeps),
            ("ARD, reweighted", sa.ARD(solver="reweighted"), X, ards),
            ("WeightedLasso", sa.WeightedLasso(alpha * len(y)), X, lassos),
            ("WeightedLasso, FISTA", sa.WeightedLasso(alpha * len(y), "fista"), X, lassos),
        ]:
            calls = {name_of(rival): partial(rival.fit, table, y) for rival in rivals}
            yield race(feature, name, partial(model.fit, table, y), calls, budget=0.3)
        ours, theirs = (partial(model.fit(X, y).predict, X, return_std=True) for model in (sa.SparseARD(), *ards))
        yield race("predict with std", name, ours, {"ARDRegression": theirs}, budget=0.3)


def table_extreme_shapes():
    """Extra memory is the most that the fit has allocated at any moment."""
    for shape in (100_000, 100), (1_000_000, 100), (500, 5_000), (500, 50_000):
        X, y, _ = sa.datasets.gaussian(*shape, 10, 0.5)
        seconds = fit_time(sa.SparseARD(), X, y)
        tracemalloc.start()
        sa.SparseARD().fit(X, y)
        extra = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {
            "input": f"{shape[0]:,} × {shape[1]:,}",
            "SparseARD (s)": seconds,
            "X.T @ X (s)": best_time(partial(np.matmul, X.T, X)) if shape[0] > shape[1] else np.nan,
            "X (GB)": X.nbytes / 1e9,
            "extra memory (GB)": extra / 1e9,
        }


def table_first_fit():
    """A whole new process that imports the package and fits the diabetes data, with an empty and a filled cache."""
    for model in "sa.SparseARD()", "sa.WeightedLasso()", "linear_model.ARDRegression()":
        imports = "import sparse_ard as sa" if model.startswith("sa.") else "from sklearn import linear_model"
        code = f"{imports}\nfrom sklearn.datasets import load_diabetes\n{model}.fit(*load_diabetes(return_X_y=True))"
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (in_new_process(code, NUMBA_CACHE_DIR=cache)[0] for _ in range(3))
        yield {"model": model.split(".")[1], "first run (s)": first, "later runs (s)": min(later)}
