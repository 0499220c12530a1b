"""The experiments of Rudy and Sapsis, with every variant. Run `python -m benchmarks.paper [--save]`."""

import sys
import warnings

import numpy as np
from sklearn.base import clone

import sparse_ard as sa
from benchmarks.harness import report
from sparse_ard.dynamics.forms.pointwise import pointwise_ode_system, pointwise_pde_system
from sparse_ard.dynamics.model.field_libraries import pointwise_pde_library
from sparse_ard.dynamics.model.libraries import ode_library
from sparse_ard.dynamics.model.variables import Variables

METHODS = {
    "ARD": sa.ARD(),
    "ARDr": sa.ARD(penalty="aicc", penalty_cap=0.1),
    "ARDvi": sa.ARD(inflation="aicc"),
    "M-STSBL": sa.STSBL("magnitude"),
    "L-STSBL": sa.STSBL("likelihood"),
    "MAP-STSBL": sa.STSBL("map"),
    "SparseARD": sa.SparseARD(),
}

# Means of the authors' saved results, as ℓ2 error / added / missed, in the order of METHODS.
PUBLISHED = {
    "linear": "1.20/65.2/2.0 0.94/58.5/1.8 0.60/33.7/1.8 0.35/4.6/3.0 0.37/5.2/2.8 0.48/12.7/2.6",
    "cosine": "1.28/137/5.9 0.64/73/4.1 0.62/25.8/5.4 0.77/12.7/8.2 0.69/7.7/8.4 0.81/0/12.7",
    "lorenz63": "8.8/8.2/0.6 8.9/7.5/0.6 7.4/1.2/0.6 10.2/0.2/0.7 8.2/1.1/0.8 9.5/2.0/0.8",
    "lorenz96": "1.68/29.3/0.2 1.23/0.05/0.3 0.78/0/0 1.11/0.03/0.25 1.07/0.1/0.28 3.09/0.03/0.43",
}


def errors(model, X, y, true_coef, knowing_the_answer):
    """ℓ2 error, added and missed, for AICc's choice or for the setting with the fewest wrong terms."""
    models = [clone(model).set_params(fit_intercept=False).fit(X, y)]
    if knowing_the_answer and (tried := getattr(models[0], "selection_", None)) is not None:
        name = tried.columns[0]
        settings = tried.drop_duplicates("n_terms")[name]
        models = [clone(models[0]).set_params(**{name: value}).fit(X, y) for value in settings]
    table = sa.compare(dict(enumerate(models)), true_coef)
    return table.sort_values(["total", "l2"]).iloc[0][["l2", "added", "missed"]].to_numpy(float)


def rows(name, problems, knowing_the_answer=False, summed_over=1):
    published = iter(PUBLISHED.get(name, "").split())
    for method, model in METHODS.items():
        with warnings.catch_warnings(action="ignore"):
            found = [errors(model, *problem, knowing_the_answer) for problem in problems]
        trials = np.reshape(found, (-1, summed_over, 3)).sum(axis=1)
        row = dict(zip(["ℓ2", "added", "missed"], trials.mean(axis=0), strict=True))
        row["median ℓ2"] = np.median(trials[:, 0])
        beside = {"published ℓ2 / added / missed": next(published, "").replace("/", " / ")} if name in PUBLISHED else {}
        yield {"method": method} | row | beside


def each_equation(system, terms):
    """A regression problem, with its true coefficients, for each equation of a pointwise system."""
    for target, side in zip(system.targets.T, terms.values(), strict=True):
        yield system.matrix, target, np.array([side.get(name, 0.0) for name in system.library.names])


def ode_problems(data, degree):
    library = ode_library(Variables(tuple(data.names)), degree)
    return list(each_equation(pointwise_ode_system(library, [data.x], [data.t]), data.terms))


def table_linear():
    """100 trials. AICc chooses each setting."""
    return rows("linear", [sa.datasets.linear(random_state=2027 + trial) for trial in range(100)])


def table_cosine():
    """10 trials. AICc chooses each setting."""
    return rows("cosine", [sa.datasets.cosine(random_state=2027 + trial) for trial in range(10)])


def table_default_on_many_trials():
    """`SparseARD` alone, on enough trials to pin its errors down. ± is one standard error."""
    for make, n_trials in (sa.datasets.linear, 1000), (sa.datasets.cosine, 200):
        found = [errors(sa.SparseARD(), *make(random_state=2027 + trial), False) for trial in range(n_trials)]
        l2, added, missed = np.transpose(found)
        scores = {"ℓ2": l2, "added + missed": added + missed}
        yield {"problem": make.__name__.title(), "trials": n_trials} | {
            name: f"{values.mean():.3f} ± {values.std() / np.sqrt(n_trials):.3f}" for name, values in scores.items()
        }


def table_lorenz63():
    """50 trials at degree 5, errors summed over the three equations."""
    problems = [ode_problems(sa.datasets.lorenz63(random_state=2027 + trial), 5) for trial in range(50)]
    return rows("lorenz63", sum(problems, []), knowing_the_answer=True, summed_over=3)


def table_lorenz96():
    """One trial at degree 2, errors averaged over the 40 equations."""
    return rows("lorenz96", ode_problems(sa.datasets.lorenz96(random_state=2027), 2), knowing_the_answer=True)


def table_kuramoto_sivashinsky():
    """10 trials at 0.1 % noise, on 2,500 sampled rows, with degree and derivatives up to 4."""
    library, problems = pointwise_pde_library(Variables(("u",), axes=("x",)), degree=4, max_derivative=4), []
    for trial in range(10):
        data = sa.datasets.kuramoto_sivashinsky(0.001, 2027 + trial, t=np.linspace(0, 150, 1024))
        system = pointwise_pde_system(library, [data.u], [data.x], data.t, n_rows=2500, random_state=trial)
        problems += each_equation(system, data.terms)
    return rows("kuramoto_sivashinsky", problems, knowing_the_answer=True)


if __name__ == "__main__":
    for name, table in list(globals().items()):
        if name.startswith("table_"):
            report(f"paper.{name.removeprefix('table_')}", table(), save="--save" in sys.argv)
