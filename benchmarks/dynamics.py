"""Finite differences, simulation, and the rest of what a result can do."""

import math
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysindy
from findiff import Diff
from scipy.integrate import odeint, solve_ivp

import sparse_ard as sa
from benchmarks.harness import best_time, race
from sparse_ard.dynamics.io.parser import parse
from sparse_ard.dynamics.model.record import Equation, Model
from sparse_ard.dynamics.model.variables import Variables


def table_differences():
    """`finite_diff` at accuracy 6 on random data. The peers' operators are built outside the timing."""
    rng = np.random.default_rng(0)
    for shape, axis, order, even in [
        ((500, 3), 0, 1, True),
        ((2_000_000,), 0, 2, True),
        ((1024, 251), 0, 4, True),
        ((200, 200, 150), 2, 1, True),
        ((500, 3), 0, 1, False),
        ((200_000, 3), 0, 2, False),
        ((300, 300, 50), 1, 2, False),
    ]:
        u = rng.standard_normal(shape)
        spacing = 0.1 if even else np.cumsum(rng.uniform(0.05, 0.15, shape[axis]))
        peers = {"PySINDy": partial(pysindy.FiniteDifference(order=6, d=order, axis=axis)._differentiate, u, spacing)}
        if even or shape[axis] < 10_000:  # findiff solves for each uneven stencil in Python
            peers["findiff"] = partial(Diff(axis, spacing, acc=6) ** order, u)
        data = f"{' × '.join(f'{n:,}' for n in shape)}, derivative {order}, {'even' if even else 'uneven'}"
        yield race("finite_diff", data, partial(sa.finite_diff, u, spacing, order, axis=axis), peers, budget=0.3)


def lorenz63(_, v):
    x, y, z = v
    return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]


def lorenz96(_, x):
    ring = np.concatenate([x[-2:], x, x[:1]])
    return (ring[3:] - ring[:-3]) * ring[1:-2] - x + 16


def stiff_van_der_pol(_, v):
    x, y = v
    return [y, 300 * (1 - x * x) * y - x]


def pendulum(_, v):
    return [v[1], -0.15 * v[1] - 9.81 * np.sin(v[0])]


def as_pysindy(data, degree):
    """A PySINDy model with the true coefficients."""
    model = pysindy.SINDy(feature_library=pysindy.PolynomialLibrary(degree))
    with warnings.catch_warnings(action="ignore"):
        model.fit(data.clean, data.t, feature_names=data.names)
    names = [name.replace(" ", "*") for name in model.get_feature_names()]
    model.optimizer.coef_ = np.array([[side.get(name, 0.0) for name in names] for side in data.terms.values()])
    return model


def table_odes():
    """`simulate` beside the same equation written by hand for SciPy, all at a relative tolerance of 1e-10.

    The race is against the faster of `solve_ivp`'s LSODA and DOP853. PySINDy and bare `odeint` have their own columns.
    """
    for name, data, by_hand, degree in [
        ("Lorenz 63 to t = 2", sa.datasets.lorenz63(t=np.linspace(0, 2, 200)), lorenz63, 2),
        ("Lorenz 63 to t = 200", sa.datasets.lorenz63(t=np.linspace(0, 200, 20_000)), lorenz63, None),
        ("Lorenz 96, 8 states", sa.datasets.lorenz96(t=np.linspace(0, 1, 100), n_states=8), lorenz96, 2),
        ("Lorenz 96, 40 states", sa.datasets.lorenz96(t=np.linspace(0, 3, 300)), lorenz96, None),
        ("Lorenz 96, 150 states", sa.datasets.lorenz96(t=np.linspace(0, 10, 1000), n_states=150), lorenz96, None),
        ("pendulum, with a sine", sa.datasets.pendulum(), pendulum, None),
        ("van der Pol, stiff", sa.datasets.van_der_pol(t=np.linspace(0, 1000, 2000), mu=300), stiff_van_der_pol, None),
    ]:
        start = np.pad(data.clean[0], (0, data.equations.variables.order - 1))  # The pendulum starts at rest
        t, tolerances = data.t, {"rtol": 1e-10, "atol": 1e-12}
        peers = {
            f"solve_ivp, {method}": partial(solve_ivp, by_hand, t[[0, -1]], start, method, t, **tolerances)
            for method in (["LSODA"] if "stiff" in name else ["LSODA", "DOP853"])
        }
        row = race("simulate", name, partial(data.equations.simulate, start, t), peers, budget=0.3)
        row["odeint (s)"] = best_time(partial(odeint, by_hand, start, t, tfirst=True, mxstep=10**6, **tolerances), 0.3)
        if degree:
            simulate = partial(as_pysindy(data, degree).simulate, integrator_kws={"method": "LSODA", **tolerances})
            row["PySINDy (s)"] = best_time(partial(simulate, start, t), budget=0.1, warm_up=False)
        yield row


def by_formulas(variables, *formulas):
    sides = [parse(text, variables)[0] for text in formulas]
    return sa.Equations(variables, tuple(Equation(Model.exact({side: 1.0})) for side in sides))


def table_other_terms():
    """`simulate` on equations that are not polynomials, beside `solve_ivp`'s LSODA at a relative tolerance of 1e-10."""
    t = np.linspace(0, 50, 500)
    spring = by_formulas(Variables(("x", "v"), ("u",)), "v", "u - x - 0.1*v")

    def uptake(rate):
        equations = by_formulas(Variables(("x", "y")), f"1 + y - {rate}*x/(0.1 + x)", "sin(t) - y")
        return equations, None, lambda t, v: [1 + v[1] - rate * v[0] / (0.1 + v[0]), math.sin(t) - v[1]]

    def pushed(t, v):
        return [v[1], math.sin(t) - v[0] - 0.1 * v[1]]

    for name, (equations, controls, by_hand) in {
        "a saturating rate": uptake(2),
        "a saturating rate, stiff": uptake(1000),
        "a sampled control": (spring, np.sin(t), pushed),
        "a control that is a function": (spring, math.sin, pushed),
    }.items():
        peers = {"solve_ivp": partial(solve_ivp, by_hand, t[[0, -1]], [1, 1], "LSODA", t, rtol=1e-10, atol=1e-12)}
        yield race("simulate", name, partial(equations.simulate, [1, 1], t, controls), peers, budget=0.3)


def spectral_rates(data, linear, advection):
    """The right-hand side of u_t = linear(ik) u + advection u u_x, as one would write it for SciPy."""
    ik = 2j * np.pi * np.fft.rfftfreq(len(data.x), data.x[1] - data.x[0])
    of_u, of_square = linear(ik), advection / 2 * ik
    return lambda _, u: np.fft.irfft(of_u * np.fft.rfft(u) + of_square * np.fft.rfft(u * u))


def reaction_rates(data):
    n = len(data.x[0])
    k = 2 * np.pi * np.fft.fftfreq(n, data.x[0][1] - data.x[0][0])
    diffusion = -0.1 * (k[:, None] ** 2 + k[: n // 2 + 1] ** 2)

    def rates(_, flat):
        u, v = fields = flat.reshape(2, n, n)
        squared = u * u + v * v
        return (
            np.fft.irfft2(diffusion * np.fft.rfft2(fields)) + [u + squared * (v - u), v - squared * (u + v)]
        ).ravel()

    return rates


def pde_cases():
    for n in (256, 1024):
        data = sa.datasets.burgers(n_points=n)
        yield f"Burgers, {n} points", data, spectral_rates(data, lambda ik: 0.1 * ik**2, -1), ["RK45", "LSODA"]
    data = sa.datasets.kdv(n_points=256, t=np.linspace(0, 10, 51))
    yield "KdV, 256 points", data, spectral_rates(data, lambda ik: -(ik**3), -6), ["DOP853"]
    for n in (256, 1024):
        data = sa.datasets.kuramoto_sivashinsky(n_points=n, t=np.linspace(0, 40, 101))
        yield f"KS, {n} points", data, spectral_rates(data, lambda ik: -(ik**2) - ik**4, -1), ["BDF", "LSODA"]
    for n in (64, 192):
        data = sa.datasets.reaction_diffusion(n_points=n, t=np.linspace(0, 4, 11))
        yield f"reaction-diffusion, 2 × {n} × {n}", data, reaction_rates(data), ["RK45"]


def table_pdes():
    """`simulate` beside Fourier derivatives written by hand for `solve_ivp`, with the methods that suit each equation.

    PySINDy cannot simulate a PDE. Both sides have a relative tolerance of 1e-7. The last column is the largest
    difference between their solutions, as a share of the largest value.
    """
    for name, data, rates, methods in pde_cases():
        fields = np.array(list(data.clean.values())) if isinstance(data.clean, dict) else data.clean
        start, t, solutions = fields[..., 0], data.t, []

        def peer(method, start=start, t=t, rates=rates, solutions=solutions):
            solutions[:] = [solve_ivp(rates, t[[0, -1]], start.ravel(), method, t, rtol=1e-7, atol=1e-8).y]

        peers = {f"solve_ivp, {method}": partial(peer, method) for method in methods}
        row = race("simulate", name, partial(data.equations.simulate, start, t), peers, budget=0.3, warm_up=False)
        yield row | {"difference": np.abs(solutions[0].reshape(fields.shape) - fields).max() / np.abs(fields).max()}


def table_results():
    """Milliseconds for each thing that a result does, on the equations found for Lorenz 63 and for Lorenz 96."""
    import matplotlib.pyplot as plt

    for name, data in [("3 equations", sa.datasets.lorenz63()), ("40 equations", sa.datasets.lorenz96())]:
        found = sa.discover_ode(data.x, data.t, degree=2)
        with TemporaryDirectory() as folder:
            path = Path(folder) / "equations.json"
            calls = {
                "summary": found.summary,
                "alternatives": found.alternatives,
                "front": found.front,
                "to_sympy": found.to_sympy,
                "save": partial(found.save, path),
                "load_equations": partial(sa.load_equations, path),
                "plot": lambda found=found: plt.close(found.plot()[0, 0].figure),
            }
            yield {"result": name} | {feature: 1000 * best_time(call, 0.2) for feature, call in calls.items()}
