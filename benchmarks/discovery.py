"""Discovery: whether the terms are right, whether the intervals hold, and how long it takes."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

import sparse_ard as sa
from benchmarks.discovery_systems import SYSTEMS, Case
from benchmarks.harness import best_time, in_new_process, public_data, race

SEEDS = range(1000, 1100)


def built_in(name, **options):
    data = getattr(sa.datasets, name)()
    return Case(data.clean, (data.t,), data.terms, {"names": data.names} | options)


def is_exact(found, truth):
    return all(found.terms[target].keys() == terms.keys() for target, terms in truth.items())


def worst_error(found, truth):
    """The largest relative error of a true coefficient, in per cent. A missed term counts as 100."""
    pairs = [
        (found.terms[target].get(name, 0), coef) for target, terms in truth.items() for name, coef in terms.items()
    ]
    return 100 * max(abs(estimate / coef - 1) for estimate, coef in pairs)


def trials(case, noise, n):
    """How many of n trials gave exactly the true terms, and the median of their worst errors."""
    results = [case.discover(noise, seed) for seed in SEEDS[: n if noise else 1]]
    exact = sum(is_exact(found, case.terms) for found in results)
    return f"{exact}/{len(results)}", float(np.median([worst_error(found, case.terms) for found in results]))


def table_lorenz():
    """The paper's two Lorenz problems at 1 % noise. The ℓ2 error of the coefficients is summed over the three equations
    of Lorenz 63, and averaged over the forty of Lorenz 96. The paper's best figure was tuned on the known answer."""
    for name, degree, n, total, paper in [("lorenz63", 5, 20, np.sum, 7.4), ("lorenz96", 2, 5, np.mean, 0.78)]:
        errors, exact = [], []
        for seed in SEEDS[:n]:
            data = getattr(sa.datasets, name)(noise=0.01, random_state=seed)
            terms = sa.discover_ode(data.x, data.t, degree=degree, names=data.names).terms
            gaps = [pd.Series(terms[lhs]).sub(pd.Series(true), fill_value=0) for lhs, true in data.terms.items()]
            errors.append(total([np.linalg.norm(gap) for gap in gaps]))
            exact += [terms[lhs].keys() == true.keys() for lhs, true in data.terms.items()]
        exact = f"{sum(exact)}/{len(exact)}"
        yield {"problem": name, "degree": degree, "exact equations": exact, "ℓ2": np.mean(errors), "paper's ℓ2": paper}


def table_coverage():
    """The share of 95 % intervals that hold the true coefficient, in per cent, over 40 trials. Every term that was
    chosen counts, a false one against zero."""
    cases = {name: built_in(name) for name in ("lorenz63", "rossler", "lotka_volterra", "van_der_pol")}
    cases["pendulum"] = built_in("pendulum", order=2, functions=("sin", "cos"))
    for name, case in cases.items():
        row = {"system": name}
        for noise in (0.01, 0.05, 0.2):
            results = [case.discover(noise, seed) for seed in SEEDS[:40]]
            covered = [
                low <= case.terms[target].get(term, 0) <= high
                for found in results
                for target, intervals in found.intervals().items()
                for term, (low, high) in intervals.items()
            ]
            row[f"{noise:.0%} noise"] = 100 * np.mean(covered)
            row[f"exact at {noise:.0%}"] = f"{sum(is_exact(found, case.terms) for found in results)}/40"
        yield row


def table_measured():
    """Measured data: Hudson's Bay pelts at degree 2, and a pendulum's angle alone with sin and cos in the library."""
    pelts = pd.read_csv(public_data("lynx_hare.csv"))
    angles = [record[0] for record in loadmat(public_data("pendulum.mat"))["Y_id"].ravel()]
    results = [
        sa.discover_ode(pelts[["Hare", "Lynx"]], pelts["Year"], degree=2),
        sa.discover_ode(angles, 0.001, order=2, names=["theta"], functions=("sin", "cos")),
    ]
    published = {"Hare'": {"Hare": 0.55, "Hare*Lynx": -0.028}, "Lynx'": {"Lynx": -0.84, "Hare*Lynx": 0.026}}
    published["theta''"] = {"sin(theta)": 64.22, "theta'": -0.067}
    for found in results:
        for target, intervals in found.intervals().items():
            for term, (low, high) in intervals.items():
                row = {
                    "equation": f"`{target}`",
                    "term": f"`{term}`",
                    "coefficient": f"{found.terms[target][term]:.4g}",
                }
                yield row | {"95 % ±": (high - low) / 2, "published": str(published[target].get(term, 0))}


def table_variety():
    """Ten more systems, simulated without the package, with other units and sampling. Each cell
    gives the trials with exactly the true terms, and the median error of the worst coefficient. Several
    faults were found and mended on these systems, so they are not held out."""
    for name, make in SYSTEMS.items():
        cells = {f"{noise:.0%} noise": trials(make(), noise, 5) for noise in (0, 0.01, 0.1)}
        yield {"system": name} | {level: f"{exact}, {error:.2g} %" for level, (exact, error) in cells.items()}


def pysindy_weak(values, grid, t, degree, max_derivative=0):
    import pysindy

    points = np.stack(np.meshgrid(*grid, t, indexing="ij"), axis=-1) if grid else t
    monomials = pysindy.PolynomialLibrary(degree, include_bias=False)
    library = pysindy.WeakPDELibrary(monomials, max_derivative, points, include_bias=True, K=500)
    with warnings.catch_warnings(action="ignore"):
        pysindy.SINDy(feature_library=library).fit(values, t=t)


def table_speed():
    """A whole discovery at 10 % noise, beside one fit of PySINDy's weak form with 500 windows and the same degree.
    PySINDy's time leaves out the search for its threshold, and it gives no intervals."""
    for n in (1000, 10_000, 100_000):
        data = sa.datasets.lorenz63(noise=0.1, t=np.arange(n) * 0.01)
        peers = {"PySINDy": partial(pysindy_weak, data.x, [], data.t, 3)}
        for name, options in {"discover_ode": {}, "method='weak'": {"method": "weak", "degree": 3}}.items():
            yield race(name, f"Lorenz 63, {n:,} samples", partial(sa.discover_ode, data.x, data.t, **options), peers)


def table_options():
    """The other ways to call discovery, on Lorenz 63 with 10,000 samples at 0.1 % noise, and on Lorenz 96."""
    import dask.array

    data, wide = sa.datasets.lorenz63(noise=0.001, t=np.arange(10_000) * 0.01), sa.datasets.lorenz96(noise=0.01)
    kept = np.random.default_rng(0).random(len(data.t)) < 0.8
    discover = partial(sa.discover_ode, t=data.t)
    calls = {
        "array": partial(discover, data.x),
        "DataFrame": partial(discover, pd.DataFrame(data.x, columns=data.names)),
        "Dask array, threads": partial(discover, dask.array.from_array(data.x, (2000, 3))),
        "a fifth of the samples missing": partial(discover, data.x[kept], t=data.t[kept]),
        "500 short pieces": partial(discover, np.split(data.x, 500), t=0.01),
        "method='pointwise'": partial(discover, data.x, method="pointwise"),
        "regressor=STSBL()": partial(discover, data.x, regressor=sa.STSBL()),
        "refit": partial(discover(data.x).refit, data.x, data.t),
        "Lorenz 96, 861 terms": partial(discover, wide.x, t=wide.t, degree=2),
        "Lorenz 96, n_jobs=2": partial(discover, wide.x, t=wide.t, degree=2, n_jobs=2),
    }
    for name, call in calls.items():
        yield {"call": name, "seconds": best_time(call, budget=0.5)}


LARGE_RUN = """
import time, numpy as np, sparse_ard as sa
discover = sa.{function}
idle = int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]) * 1024 / 1e9
data = dict(np.load({path!r})); t = data.pop("t")
start = time.perf_counter()
found = discover({arguments})
print(time.perf_counter() - start, idle, sorted(map(sorted, found.terms.values())) == {terms!r})
"""


def large_row(name, data, arrays, function, arguments):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := str(Path(folder) / "data.npz"), t=data.t, **arrays)
        terms = sorted(map(sorted, data.terms.values()))
        _, peak, printed = in_new_process(
            LARGE_RUN.format(function=function, path=path, arguments=arguments, terms=terms)
        )
    seconds, idle, exact = printed.split()
    size = sum(array.nbytes for array in (data.t, *arrays.values())) / 1e9
    row = {"input": name, "exact terms": exact, "seconds": float(seconds), "data (GB)": size}
    return row | {"peak (GB)": peak - float(idle), "peak / data": (peak - float(idle)) / size}


def table_large():
    """A large input at 10 % noise, in a new process. Peak memory includes the data, and leaves out what the process
    held before it loaded them."""
    line = sa.datasets.van_der_pol(noise=0.1, t=np.arange(5_000_000) * 0.002)
    arguments = "data['x'], t, names=['x', 'y']"
    yield large_row("two states, 5,000,000 samples", line, {"x": line.x}, "discover_ode", arguments)
