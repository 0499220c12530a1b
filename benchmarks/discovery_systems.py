"""ODEs with known equations, simulated without the package, by SciPy's integrators."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

import sparse_ard as sa


@dataclass
class Case:
    clean: object  # A trajectory or a list of them
    coordinates: tuple  # (t,)
    terms: dict
    options: dict = field(default_factory=dict)

    def discover(self, noise, seed):
        rng = np.random.default_rng(seed)
        runs = self.clean if isinstance(self.clean, list) else [self.clean]
        x = [run + noise * np.vstack(runs).std(axis=0) * rng.normal(size=run.shape) for run in runs]
        return sa.discover_ode(x, *self.coordinates, **self.options)


SYSTEMS = {}


def system(make):
    SYSTEMS[make.__doc__] = cache(make)
    return make


def solve(rate, start, t, method="DOP853", rtol=1e-10):
    atol = rtol * 1e-2 * np.abs(start).max()
    return solve_ivp(lambda s, v: rate(*v, s), t[[0, -1]], start, method, t, rtol=rtol, atol=atol).y.T


@system
def epidemic():
    """SIR epidemic: a million people, daily, a conserved total"""
    t = np.arange(150.0)
    x = solve(lambda s, i, r, _: [-3e-7 * s * i, 3e-7 * s * i - 0.1 * i, 0.1 * i], [999_000, 1000, 0], t)
    terms = {"S'": {"S*I": -3e-7}, "I'": {"I": -0.1, "S*I": 3e-7}, "R'": {"I": 0.1}}
    return Case(x, (t,), terms, {"names": ["S", "I", "R"]})


@system
def neuron():
    """FitzHugh-Nagumo neuron: fast and slow"""
    t = np.linspace(0, 200, 2000)
    x = solve(lambda v, w, _: [v - v**3 / 3 - w + 0.5, 0.08 * (v + 0.7 - 0.8 * w)], [-1, 1], t)
    terms = {"v'": {"1": 0.5, "v": 1, "w": -1, "v^3": -1 / 3}, "w'": {"1": 0.056, "v": 0.08, "w": -0.064}}
    return Case(x, (t,), terms, {"names": ["v", "w"]})


@system
def brusselator():
    """Brusselator: random sample times"""
    t = np.sort(np.random.default_rng(0).uniform(0, 30, 1500))
    x = solve(lambda x, y, _: [1 - 4 * x + x * x * y, 3 * x - x * x * y], [1, 1], t)
    terms = {"x'": {"1": 1, "x": -4, "x^2*y": 1}, "y'": {"x": 3, "x^2*y": -1}}
    return Case(x, (t,), terms, {"names": ["x", "y"]})


@system
def duffing():
    """Forced Duffing oscillator: position only, with a control"""
    t = np.arange(0, 100, 0.05)
    x = solve(lambda x, v, s: [v, x - x**3 - 0.3 * v + 0.5 * np.cos(1.2 * s)], [1, 0], t)
    terms = {"x0''": {"x0": 1, "x0'": -0.3, "u0": 0.5, "x0^3": -1}}
    return Case(x[:, :1], (t,), terms, {"order": 2, "controls": np.cos(1.2 * t)})


@system
def rooms():
    """Two rooms in kelvin and seconds, with a heater that switches"""
    t = np.arange(0, 86_400, 60.0)
    switches = np.cumsum(np.random.default_rng(1).uniform(2000, 9000, 30))

    def heater(s):
        return 2000.0 * (np.searchsorted(switches, s) % 2)

    def rate(a, b, s):
        return [4e-4 * (b - a) + 2e-6 * heater(s), 3e-4 * (a - b) + 2e-4 * (278 - b)]

    terms = {"a'": {"a": -4e-4, "b": 4e-4, "u0": 2e-6}, "b'": {"1": 0.0556, "a": 3e-4, "b": -5e-4}}
    return Case(solve(rate, [293, 288], t, "RK45"), (t,), terms, {"names": ["a", "b"], "controls": heater(t)})


@system
def thomas():
    """Thomas' attractor: sines, two samples per unit of time"""
    t = np.arange(0, 300, 0.5)
    x = solve(lambda x, y, z, _: np.sin([y, z, x]) - 0.18 * np.array([x, y, z]), [1, 0, -0.5], t)
    terms = {f"x{i}'": {f"x{i}": -0.18, f"sin(x{(i + 1) % 3})": 1} for i in range(3)}
    return Case(x, (t,), terms, {"functions": ("sin", "cos")})


@system
def hopf():
    """Hopf normal form: eight runs, the parameter as a constant state"""
    t = np.arange(0, 20, 0.1)

    def rate(x, y, mu, _):
        growth = mu - x * x - y * y
        return [growth * x - y, growth * y + x, 0]

    runs = [solve(rate, [0.1 + 1.4 * (i % 2), 0, mu], t) for i, mu in enumerate(np.linspace(-0.2, 0.6, 8))]
    terms = {
        "x'": {"y": -1, "x*mu": 1, "x^3": -1, "x*y^2": -1},
        "y'": {"x": 1, "y*mu": 1, "x^2*y": -1, "y^3": -1},
        "mu'": {},
    }
    return Case(runs, (t,), terms, {"names": ["x", "y", "mu"]})


@system
def rigid_body():
    """Free rigid body: two conserved quantities, solver tolerance 1e-3"""
    t = np.linspace(0, 40, 800)
    x = solve(lambda a, b, c, _: [-2 * b * c, 1.25 * a * c, -0.5 * a * b], [1, 0, 0.9], t, "RK45", 1e-3)
    return Case(x, (t,), {"x0'": {"x1*x2": -2}, "x1'": {"x0*x2": 1.25}, "x2'": {"x0*x1": -0.5}})


@system
def springs():
    """Two masses on springs: micrometres at 100 kHz, positions only"""
    t = np.arange(3000) * 1e-5

    def rate(a, b, da, db, _):
        return [da, db, -2e7 * a + 1e7 * b - 80 * da, 5e6 * a - 5e6 * b]

    terms = {"x0''": {"x0": -2e7, "x1": 1e7, "x0'": -80}, "x1''": {"x0": 5e6, "x1": -5e6}}
    return Case(solve(rate, [1e-6, 0, 0, 0], t)[:, :2], (t,), terms, {"order": 2})


@system
def kinetics():
    """Chemical kinetics: 80 times on a logarithmic scale"""
    t = np.geomspace(0.01, 100, 80)
    x = solve(lambda a, b, _: [-2 * a * a, a * a - 0.1 * b], [1, 0], t)
    return Case(x, (t,), {"x0'": {"x0^2": -2}, "x1'": {"x1": -0.1, "x0^2": 1}})
