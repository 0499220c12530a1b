"""Systems with known equations, simulated without the package: exact solutions, or SciPy's integrators."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

import sparse_ard as sa


@dataclass
class Case:
    clean: object  # A trajectory or a list of them; or a dict of fields
    coordinates: tuple  # (t,) or (x, t)
    terms: dict
    options: dict = field(default_factory=dict)

    def discover(self, noise, seed):
        rng = np.random.default_rng(seed)
        if isinstance(self.clean, dict):
            u = {name: each + noise * each.std() * rng.normal(size=each.shape) for name, each in self.clean.items()}
            return sa.discover_pde(u, *self.coordinates, **self.options)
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


def solve_periodic(rate, start, length, t, method="DOP853"):
    """`rate(d, *fields)` may call `d(field, order)`, the spectral derivative."""
    n = len(start[0])
    k = 2j * np.pi * np.fft.rfftfreq(n, length / n)

    def d(u, order=1):
        return np.fft.irfft(k**order * np.fft.rfft(u), n)

    def flat_rate(_, v):
        return np.ravel(rate(d, *v.reshape(-1, n)))

    return solve_ivp(flat_rate, t[[0, -1]], np.ravel(start), method, t, rtol=1e-8, atol=1e-10).y.reshape(-1, n, len(t))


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


@system
def rod():
    """Heat in a rod: metres and kelvin, fixed ends"""
    x, t = np.linspace(0, 0.5, 100), np.linspace(0, 300, 120)
    k = np.pi / 0.5 * np.arange(1, 6)
    u = 300 + 40 * x[:, None] + np.sin(np.outer(x, k)) * [30, -20, 15, 8, -6] @ np.exp(-1.1e-4 * np.outer(k**2, t))
    return Case({"u": u}, (x, t), {"u_t": {"u_xx": 1.1e-4}})


@system
def allen_cahn():
    """Allen-Cahn: insulated ends"""
    x, t = np.arange(256) / 32, np.linspace(0, 5, 100)
    start = 0.4 * np.cos(np.pi * x / 2) + 0.3 * np.cos(5 * np.pi * x / 4) - 0.2 * np.cos(2 * np.pi * x)
    (u,) = solve_periodic(lambda d, u: 0.02 * d(u, 2) + u - u**3, [start], 8, t)
    return Case({"u": u[:129]}, (x[:129], t), {"u_t": {"u": 1, "u^3": -1, "u_xx": 0.02}})


@system
def swift_hohenberg():
    """Swift-Hohenberg: twenty wavelengths"""
    x, t = np.arange(256) * 40 * np.pi / 256, np.linspace(0, 20, 100)
    modes = np.random.default_rng(2).normal(size=(2, 40))
    start = 0.08 * np.fft.irfft(modes[0] + 1j * modes[1], 256) * 128
    (u,) = solve_periodic(lambda d, u: -0.6 * u - 2 * d(u, 2) - d(u, 4) - u**3, [start], 40 * np.pi, t, "LSODA")
    return Case({"u": u}, (x, t), {"u_t": {"u": -0.6, "u^3": -1, "u_xx": -2, "u_xxxx": -1}})


@system
def schroedinger():
    """Nonlinear Schroedinger breather: two fields"""
    x, t = np.linspace(-5, 5, 256), np.linspace(0, np.pi, 250)
    s, r = np.meshgrid(t, x)
    psi = 4 * np.exp(0.5j * s) * (np.cosh(3 * r) + 3 * np.exp(4j * s) * np.cosh(r))
    psi /= np.cosh(4 * r) + 4 * np.cosh(2 * r) + 3 * np.cos(4 * s)
    terms = {"u_t": {"v_xx": -0.5, "u^2*v": -1, "v^3": -1}, "v_t": {"u_xx": 0.5, "u^3": 1, "u*v^2": 1}}
    return Case({"u": psi.real, "v": psi.imag}, (x, t), terms)


@system
def porous_medium():
    """Porous medium: a front with a corner"""
    x, t = np.linspace(-6, 6, 200), np.linspace(0.5, 3, 100)
    u = np.maximum(1 - x[:, None] ** 2 / (12 * t ** (2 / 3)), 0) / t ** (1 / 3)
    return Case({"u": u}, (x, t), {"u_t": {"(u^2)_xx": 1}})


@system
def merging_shocks():
    """Merging viscous shocks: a Chebyshev grid, open ends"""
    x, t = -4 * np.cos(np.linspace(0, np.pi, 160)), np.linspace(-2, 2, 90)
    speeds = np.array([2.0, 0.5, -1.0])[:, None, None]
    waves = np.exp((speeds**2 * t / 2 - speeds * x[:, None]) / 0.5)
    return Case({"u": (speeds * waves).sum(0) / waves.sum(0)}, (x, t), {"u_t": {"u*u_x": -1, "u_xx": 0.25}})


@system
def shallow_water():
    """Viscous shallow water: small waves on a deep layer"""
    x, t = np.arange(128) * 100 / 128, np.linspace(0, 12, 150)
    start = [5 + np.exp(-((x - 40) ** 2) / 50), 0.5 * np.sin(2 * np.pi * x / 100)]
    h, u = solve_periodic(lambda d, h, u: [-d(h * u), -u * d(u) - 9.81 * d(h) + 2 * d(u, 2)], start, 100, t)
    return Case({"h": h, "u": u}, (x, t), {"h_t": {"(h*u)_x": -1}, "u_t": {"h_x": -9.81, "u*u_x": -1, "u_xx": 2}})


def _puffs(grid, t, velocity, diffusivity):
    """Three Gaussian clouds that drift and spread."""
    *space, time = np.meshgrid(*grid, t, indexing="ij", sparse=True)
    total = 0.0
    for centre, width in zip(np.random.default_rng(3).uniform(-1.5, 1, (3, len(grid))), (0.15, 0.3, 0.2), strict=True):
        cloud = 1.0
        for x, x0, v, nu in zip(space, centre, velocity, diffusivity, strict=True):
            variance = width + 2 * nu * time
            cloud = cloud * np.exp(-((x - x0 - v * time) ** 2) / (2 * variance)) / np.sqrt(variance)
        total = total + cloud
    return total


@system
def plume():
    """A plume in two dimensions: open edges, unequal diffusion"""
    grid, t = (np.linspace(-2, 2, 60), np.linspace(-2, 2, 48)), np.linspace(0, 2, 40)
    terms = {"u_t": {"u_x": -0.8, "u_y": -0.3, "u_xx": 0.05, "u_yy": 0.12}}
    return Case({"u": _puffs(grid, t, (0.8, 0.3), (0.05, 0.12))}, (grid, t), terms)


@system
def cloud():
    """Diffusion in three dimensions: a 24 x 24 x 24 grid"""
    grid, t = (np.linspace(-2.5, 2, 24),) * 3, np.linspace(0, 1.5, 20)
    terms = {"u_t": {"u_xx": 0.1, "u_yy": 0.1, "u_zz": 0.1}}
    return Case({"u": _puffs(grid, t, (0, 0, 0), (0.1, 0.1, 0.1))}, (grid, t), terms)


@system
def string():
    """A plucked string: second order in time"""
    x, t = np.linspace(0, 0.65, 80), np.linspace(0, 0.01, 200)
    k = np.pi / 0.65 * np.arange(1, 7)
    u = np.sin(np.outer(x, k)) * (1e-3 / np.arange(1, 7) ** 2) @ np.cos(143 * np.outer(k, t))
    return Case({"u": u}, (x, t), {"u_tt": {"u_xx": 143**2}}, {"order": 2})
