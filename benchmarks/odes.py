"""Discovery of ODEs with no options: how often it is right, whether its probabilities hold, and how long it takes."""

import time
import warnings
from collections import defaultdict
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import sparse_ard as sa
from benchmarks.harness import best_time, race
from benchmarks.laws import CHAOTIC, SATURATING, TEXTBOOK, follows, is_exact, is_the_law, odebench

SEEDS = range(1000, 1003)
PROTOCOLS = {"clean": (150, 0), "5 % proportional noise": (150, 0.05), "30 samples, 1 % proportional noise": (30, 0.01)}


def noisy(x, share, *seed, proportional=False):
    return x + share * (x if proportional else x.std(axis=0)) * np.random.default_rng(seed).normal(size=x.shape)


class TunedSINDy:
    """PySINDy as a careful user would tune it without the answer: of three degrees and six thresholds, the model whose
    simulation has the least BIC on the data."""

    def __init__(self, x, t, is_noisy):
        import pysindy

        smooth = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": max(len(t) // 28 * 2 + 1, 5)})
        differences = smooth if is_noisy else pysindy.FiniteDifference(order=4)
        slopes = np.asarray(differences(x, t))
        path, least, self.caveats = np.asarray(differences.smoothed_x_), np.inf, ()
        for degree in 1, 2, 3:
            for share in np.geomspace(0.003, 0.3, 6):
                optimizer = pysindy.STLSQ(share * np.linalg.norm(slopes, axis=0).min(), 1e-8, normalize_columns=True)
                model = pysindy.SINDy(optimizer, pysindy.PolynomialLibrary(degree))
                with warnings.catch_warnings(action="ignore"):
                    model.fit(path, t=t, x_dot=slopes)
                    fit = model.coefficients(), model.feature_library.powers_
                    error = np.mean((self.simulate(path[0], t, fit) - x) ** 2 / x.var(axis=0))
                score = x.size * np.log(error + 1e-12) + np.count_nonzero(fit[0]) * np.log(x.size)
                if score < least or least == np.inf:
                    least, self.fit, names = score, fit, model.get_feature_names()
        self.terms = {
            f"x{i}'": {names[j].replace(" ", "*") for j in np.flatnonzero(row)} for i, row in enumerate(self.fit[0])
        }

    def rates(self, x, t=None, fit=None):
        coef, powers = fit or self.fit
        return np.prod(x[..., None, :] ** powers, axis=-1) @ coef.T

    def simulate(self, start, t, fit=None):
        calls = iter(range(5000))  # A wrong model may be stiff, or blow up
        with np.errstate(all="ignore"):
            run = solve_ivp(
                lambda _, x: self.rates(x, None, fit) * next(calls, np.nan) ** 0,
                t[[0, -1]],
                start,
                t_eval=t,
                rtol=1e-5,
                atol=1e-8,
            )
        return run.y.T if run.success else np.full((len(t), len(start)), 1e10)


def odebench_scores(discover, n_samples, noise, seeds):
    counts, seconds = defaultdict(int), []
    for seed in seeds:
        for number, system in enumerate(odebench()):
            x, t = system.run(n_samples)
            start = time.process_time()
            found = discover(noisy(x, noise, seed, number, proportional=True), t)
            seconds.append(time.process_time() - start)
            is_law = is_the_law(lambda points, found=found: found.rates(points, np.zeros(len(points))), system)
            counts["follows its run"] += follows(found.simulate, *system.run(150, 0))
            counts["the other run"] += follows(found.simulate, *system.run(150, 1))
            counts["exact"] += is_exact(found, system.terms)
            counts["the law"] += is_law
            counts["not, with no note"] += not is_law and not found.caveats
    row = {name: count / len(seeds) for name, count in counts.items()}
    return row | {
        "not, with no note": None if noise else row["not, with no note"],
        "median (s)": np.median(seconds),
        "most (s)": max(seconds),
    }


def table_odebench():
    sa.discover_ode(*odebench()[0].run(150))
    for name, (n_samples, noise) in PROTOCOLS.items():
        methods = {
            "ours": (sa.discover_ode, SEEDS if noise else SEEDS[:1]),
            "PySINDy, tuned": (partial(TunedSINDy, is_noisy=noise > 0), SEEDS[:1]),
        }
        for method, (discover, seeds) in methods.items():
            row = odebench_scores(discover, n_samples, noise, seeds)
            yield {"data": name, "method": method} | {
                key: np.nan if each is None else each for key, each in row.items()
            }


def calibration(cases):
    """From pairs of a result and the true terms."""
    hits = defaultdict(list)
    for found, truth in cases:
        hits["exact"].append(exact := is_exact(found, truth))
        for lhs, intervals in found.intervals().items():
            true = truth.get(lhs, {})
            hits["intervals cover"] += [low <= true.get(name, 0) <= high for name, (low, high) in intervals.items()]
            hits["terms above 0.95 are true"] += [
                name in true for name, p in found.inclusion_prob[lhs].items() if p > 0.95
            ]
        if np.prod([model.probability for model in found.models]) > 0.9:
            hits["models above 0.9 are exact, or have a note"].append(exact or bool(found.caveats))
    return {f"{name} (%)": 100 * np.mean(each) for name, each in hits.items()}


def table_calibration():
    collections = {
        "chaotic, used in development": [(each, *each.ten_periods) for each in CHAOTIC[:10]],
        "chaotic, unseen": [(each, *each.ten_periods) for each in CHAOTIC[10:]],
        "ODEBench's polynomial systems": [(each, *each.run(150)) for each in odebench() if each.terms],
    }
    for name, runs in collections.items():
        for noise in 0.05, 0.2:
            cases = (
                (sa.discover_ode(noisy(x, noise, seed, k), t), system.terms)
                for seed in SEEDS
                for k, (system, x, t) in enumerate(runs)
            )
            yield {"systems": name, "noise (%)": round(100 * noise)} | calibration(cases)


def verdict(system, n_samples, noise, tolerance):
    x, t = system.run(n_samples)
    found = sa.discover_ode(noisy(x, noise, SEEDS[0]), t)
    if is_the_law(lambda points: found.rates(points, np.zeros(len(points))), system, tolerance):
        return "the law"
    return "not, with a note" if found.caveats else "not, with no note"


def table_textbook():
    for system in TEXTBOOK:
        yield {
            "law": system.name,
            "clean": verdict(system, 200, 0, 1e-3),
            "1 % noise": verdict(system, 200, 0.01, 0.05),
        }


def table_saturating():
    for system in SATURATING:
        yield {"system": system.name, "0.1 % noise": verdict(system, 500, 0.001, 0.02)}


KNOWN = {  # Rates, true parameters, start, duration, and how many of the states are measured
    "An epidemic, from the infected alone": (("b*x*y - g*x", "-b*x*y"), {"b": 4e-4, "g": 0.1}, (3, 997), 60, 1),
    "Lorenz": (("s*(y - x)", "x*(r - z) - y", "x*y - b*z"), {"s": 10, "r": 28, "b": 2.67}, (1, 1, 20), 3, 3),
    "FitzHugh-Nagumo": (("c*(x - x^3/3 + y)", "-(x - a + b*y)/c"), {"a": 0.2, "b": 0.2, "c": 3}, (-1, 1), 20, 2),
    "Rosenzweig-MacArthur": (
        ("r*x*(1 - x/K) - a*x*y/(h + x)", "e*x*y/(h + x) - m*y"),
        {"r": 1, "K": 4, "a": 1, "h": 1, "e": 0.6, "m": 0.3},
        (2, 1),
        60,
        2,
    ),
    "Goodwin": (
        ("v/(1 + (z/K)^h) - a*x", "p*x - b*y", "q*y - c*z"),
        {"v": 1, "K": 1, "h": 6, "a": 0.3, "p": 1, "b": 0.3, "q": 1, "c": 0.3},
        (0.1, 0.2, 0.5),
        50,
        3,
    ),
}


def direct_fit(system_of, guess, x, t):
    """`least_squares` round `solve_ivp`, over the parameters and the start."""

    def residual(vector):
        return (system_of(vector, t)[:, : x.shape[1]] - x).ravel()

    return least_squares(residual, guess, x_scale=np.abs(guess))


def table_known():
    import sympy

    for name, (rates, usual, start, duration, n_measured) in KNOWN.items():
        states, t = list("xyz"[: len(rates)]), np.linspace(0, duration, 100)
        symbols = sympy.symbols([*states, *usual])
        function = sympy.lambdify(symbols, [sympy.sympify(each, {s.name: s for s in symbols}) for each in rates])
        n = len(states)

        def solution(vector, t, function=function, n=n):
            return solve_ivp(
                lambda _, z: function(*z, *vector[n:]), t[[0, -1]], vector[:n], t_eval=t, rtol=1e-7, atol=1e-9
            ).y.T

        known, errors = {f"{state}'": rate for state, rate in zip(states, rates, strict=True)}, []
        for seed in range(20):
            truth = np.array(list(usual.values())) * np.random.default_rng(seed).uniform(0.8, 1.25, len(usual))
            x = noisy(solution(np.r_[start, truth], t)[:, :n_measured], 0.05, seed)
            ours = partial(sa.discover_ode, x, t, names=states[:n_measured], known=known)
            found = ours().estimates
            errors.append(
                [abs(found[key].value - true) / found[key].std for key, true in zip(usual, truth, strict=True)]
            )
        peer = {"least_squares, from 10 % off": partial(direct_fit, solution, 1.1 * np.r_[start, truth], x, t)}
        row = {"model": name, "parameters": len(usual), "found": f"{np.sum(np.max(errors, axis=1) < 4.5)}/20"}
        timing = race("", "", ours, peer, budget=0.3)
        yield (
            row
            | {"intervals cover (%)": 100 * np.mean(np.less(errors, 1.98))}
            | {k: timing[k] for k in ("ours (s)", "peer (s)", "speed-up")}
        )


def table_recurrences():
    maps = {
        "logistic": (lambda x: [3.8 * x[0] * (1 - x[0])], [0.3], 1, {"x0[n+1]": {"x0[n]", "x0[n]^2"}}),
        "Hénon": (
            henon := lambda x: [1 - 1.4 * x[0] ** 2 + x[1], 0.3 * x[0]],
            [0, 0],
            2,
            {"x0[n+1]": {"1", "x0[n]^2", "x1[n]"}, "x1[n+1]": {"x0[n]"}},
        ),
        "Hénon, one variable": (henon, [0, 0], 1, {"x0[n+1]": {"1", "x0[n]^2", "x0[n-1]"}}),
    }
    for name, (rule, start, n_measured, terms) in maps.items():
        x = [start]
        for _ in range(220):
            x.append(rule(x[-1]))
        runs = [noisy(np.array(x)[21:, :n_measured], 0.01, seed) for seed in range(10)]
        exact = sum(is_exact(sa.discover_recurrence(run), terms) for run in runs)
        yield {
            "map": name,
            "exact": f"{exact}/10",
            "seconds": best_time(partial(sa.discover_recurrence, runs[0]), 0.1, False),
        }
