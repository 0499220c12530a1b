"""PDEs: whether the terms are right, whether the intervals hold, and how long it takes."""

from functools import partial

import numpy as np

import sparse_ard as sa
from benchmarks.discovery import SEEDS, large_row, pysindy_weak, worst_error
from benchmarks.field_instruments import INSTRUMENTS
from benchmarks.field_systems import (
    EXPERIMENTS,
    PUBLIC_FIELDS,
    UNSEEN,
    VARIETY,
    Experiment,
    patchy,
    public_field,
    white,
)
from benchmarks.harness import best_time, race


def trials(case, noise, n):
    """How many of n trials gave exactly the true terms; then the median worst error and the share of 95 % intervals
    that hold the truth, in per cent. Every term that was chosen counts, a false one against zero."""
    results = [case.discover(noise, seed) for seed in SEEDS[: n if noise else 1]]
    truths = [case.truth_for(found) or case.terms for found in results]
    covered = [
        low.real <= true.real <= high.real and low.imag <= true.imag <= high.imag
        for found, truth in zip(results, truths, strict=True)
        for target, intervals in found.intervals().items()
        for term, (low, high) in intervals.items()
        if low != high
        for true in [complex(truth[target].get(term, 0))]
    ]
    exact = sum(case.truth_for(found) is not None for found in results)
    error = float(np.median(list(map(worst_error, results, truths))))
    return f"{exact}/{len(results)}", error, 100 * np.mean(covered) if covered else ""


def table_noise():
    """The three public fields with default settings, 20 trials a level. Noise is a share of the clean field's standard
    deviation. The error is that of the worst coefficient, as the median over the trials."""
    for name in PUBLIC_FIELDS:
        case = public_field(name)
        for noise in (0, 0.01, 0.1, 0.2, 0.5, 1, 2):
            exact, error, _ = trials(case, noise, 20)
            yield {"equation": name, "noise (%)": round(100 * noise), "exact terms": exact, "error (%)": error}


def table_coverage():
    """The share of 95 % intervals that hold the true coefficient, in per cent, over 40 trials of built-in fields."""
    for name in ("burgers", "kdv", "kuramoto_sivashinsky", "fisher_kpp"):
        data, row = getattr(sa.datasets, name)(), {"system": name}
        for noise in (0.01, 0.05, 0.2):
            exact, _, covered = trials(Experiment(data.clean, data.x, data.t, data.terms), noise, 40)
            row |= {f"{noise:.0%} noise": covered, f"exact at {noise:.0%}": exact}
        yield row


def table_variety():
    """Ten more fields, simulated without the package, with other units, grids and boundaries. Each cell gives the
    trials with exactly the true terms, and the median error of the worst coefficient. They are not held out."""
    for name, make in VARIETY.items():
        cells = {f"{noise:.0%} noise": trials(make(), noise, 5) for noise in (0, 0.01, 0.1)}
        yield {"system": name} | {level: f"{exact}, {error:.2g} %" for level, (exact, error, _) in cells.items()}


def rows_for(table):
    for name, make in table.items():
        exact, error, covered = trials(case := make(), case.noise, case.n_trials)
        row = {"data": name, "noise (%)": round(100 * case.noise), "exact terms": exact}
        yield row | {"error (%)": error, "intervals that cover (%)": covered}


def table_experiments():
    """Fields as experiments record them, with no options beyond naming the inputs. A coefficient that varies
    counts as a term with the coefficient 1, and has no interval here."""
    return rows_for(EXPERIMENTS)


def table_unseen():
    """The same for six cases that were written after the method, and took no part in its design."""
    return rows_for(UNSEEN)


def table_instruments():
    """The same for thirteen later cases, with the faults of real instruments."""
    return rows_for(INSTRUMENTS)


def table_speed():
    """A whole discovery at 10 % noise, beside one fit of PySINDy's weak form with 500 windows, degree 3 and four
    derivatives. PySINDy's time leaves out the search for its threshold, and it gives no intervals. The last column is
    our time with 30 % of the pixels and a strip missing, over our time without."""
    rng = np.random.default_rng(0)
    for name in PUBLIC_FIELDS:
        case = public_field(name)
        x, t, u = case.x, case.t, white(case.clean, 0.1, rng)
        peers = {"PySINDy": partial(pysindy_weak, u[..., None], [x], t, 3, 4)}
        row = race("discover_pde", f"{name}, {len(x)} × {len(t)}", partial(sa.discover_pde, u, x, t), peers)
        yield row | {
            "with holes": best_time(partial(sa.discover_pde, patchy(case.clean, 0.1, rng), x, t)) / row["ours (s)"]
        }


def table_large():
    """Two fields of 256 × 256 × 200 at 10 % noise, each case in a new process. Peak memory includes the data, and
    leaves out what the process held before it loaded them."""
    plane = sa.datasets.reaction_diffusion(noise=0.1, n_points=256, t=np.linspace(0, 10, 200))
    arguments = f"data, (np.arange(256) * {plane.x[0][1] - plane.x[0][0]},) * 2, t"
    yield large_row("complete", plane, plane.u, "discover_pde", arguments)
    for values in plane.u.values():
        values[np.random.default_rng(0).random(values.shape) < 0.3] = np.nan
    yield large_row("30 % of the pixels missing", plane, plane.u, "discover_pde", arguments)
