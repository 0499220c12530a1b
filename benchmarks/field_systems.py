"""Fields as experiments record them, simulated without the package: exact solutions, or SciPy's integrators."""

from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from scipy.integrate import solve_ivp
from scipy.io import loadmat
from scipy.ndimage import uniform_filter

import sparse_ard as sa
from benchmarks.harness import public_data

PUBLIC_FIELDS = {
    "Burgers": ("burgers.mat", "usol", "t", {"u*u_x": -1, "u_xx": 0.1}),
    "KdV": ("kdv.mat", "usol", "t", {"u*u_x": -6, "u_xxx": -1}),
    "KS": ("kuramoto_sivashinsky.mat", "uu", "tt", {"u*u_x": -1, "u_xx": -1, "u_xxxx": -1}),
}


def white(clean, share, rng):
    noise = rng.normal(size=clean.shape)
    if np.iscomplexobj(clean):
        noise = (noise + 1j * rng.normal(size=clean.shape)) / np.sqrt(2)
    return clean + share * np.nanstd(clean) * noise


def patchy(clean, share, rng):
    u, n = white(clean, share, rng), len(clean)
    u[rng.random(u.shape) < 0.3] = np.nan
    u[round(0.55 * n) : round(0.6 * n)] = np.nan
    return u


def blurred(clean, share, rng):
    noise = uniform_filter(rng.normal(size=clean.shape), 3)
    return clean + share * clean.std() * noise / noise.std()


def proportional(clean, share, rng):
    return clean * (1 + share * rng.normal(size=clean.shape))


@dataclass
class Experiment:
    clean: object  # A field or a dict of them; or a list of runs
    x: object
    t: object
    terms: dict
    noise: float = 0.0
    spoil: object = white
    options: dict = field(default_factory=dict)
    noisy_controls: bool = False
    also: dict = None  # The same law, written with other terms
    n_trials: int = 40  # Fewer cannot tell intervals that cover 95 % from those that cover 85 %

    def measured(self, values, noise, rng):
        if isinstance(values, list):
            return [self.measured(run, noise, rng) for run in values]
        if isinstance(values, dict):
            return {name: self.spoil(each, noise, rng) for name, each in values.items()}
        return self.spoil(values, noise, rng)

    def discover(self, noise, seed):
        rng = np.random.default_rng(seed)
        u, options = self.measured(self.clean, noise, rng), dict(self.options)
        if self.noisy_controls:
            options["controls"] = self.measured(options["controls"], noise, rng)
        return sa.discover_pde(u, self.x, self.t, **options)

    def truth_for(self, found):
        """The true terms in the form that was found, or None if they were not."""
        forms = [form for form in (self.terms, self.also) if form]
        return next((f for f in forms if all(found.terms[lhs].keys() == f[lhs].keys() for lhs in f)), None)


EXPERIMENTS, UNSEEN, VARIETY = {}, {}, {}


def listed_in(table, make):
    table[make.__doc__] = cache(make)
    return make


experiment, unseen, variety = (partial(listed_in, table) for table in (EXPERIMENTS, UNSEEN, VARIETY))


def public_field(name, noise=0.0, spoil=white):
    file, values, time, terms = PUBLIC_FIELDS[name]
    data = loadmat(public_data(file))
    return Experiment(data[values].real, data["x"].ravel(), data[time].ravel(), {"u_t": terms}, noise, spoil)


def march(rate, start, t, method="DOP853", rtol=1e-8):
    """`rate(t, u)` and the result are shaped like `start`, the result with time as a last axis."""
    start = np.asarray(start)

    def flat(s, u):
        return np.ravel(rate(s, u.reshape(start.shape)))

    path = solve_ivp(flat, t[[0, -1]], start.ravel(), method, t, rtol=rtol, atol=rtol / 100).y
    return path.reshape(*start.shape, len(t))


def spectral(x):
    """The derivative `d(u, order, axis)` on a periodic grid that is `x` along every axis."""
    k = 2j * np.pi * np.fft.fftfreq(len(x), x[1] - x[0])

    def d(u, order=1, axis=0):
        result = np.moveaxis(np.fft.ifft(k**order * np.fft.fft(np.moveaxis(u, axis, -1))), -1, axis)
        return result if np.iscomplexobj(u) else result.real

    return d


for _name in PUBLIC_FIELDS:
    EXPERIMENTS[f"{_name}, 30 % of the pixels and a strip missing"] = cache(partial(public_field, _name, 0.2, patchy))
EXPERIMENTS["KS, noise blurred over three pixels"] = cache(partial(public_field, "KS", 0.5, blurred))
EXPERIMENTS["Burgers, noise in proportion to the field"] = cache(partial(public_field, "Burgers", 0.2, proportional))


@experiment
def three_modes():
    """Heat flow from three runs of a single mode, on three grids"""
    grids, t = [np.linspace(0, np.pi, n) for n in (50, 64, 80)], np.linspace(0, 2, 60)
    runs = [np.outer(np.sin(k * x), np.exp(-0.1 * k**2 * t)) for k, x in enumerate(grids, 1)]
    return Experiment(runs, grids, t, {"u_t": {"u_xx": 0.1}}, 0.05)


@experiment
def radial():
    """Radial diffusion, from the axis outwards"""
    r, t = np.linspace(0, 4, 128), np.linspace(0, 3, 100)
    u = sum(a / (w + 0.8 * t) * np.exp(-(r[:, None] ** 2) / (w + 0.8 * t)) for a, w in [(1, 1.0), (-0.2, 0.3)])
    return Experiment(u, r, t, {"u_t": {"u_xx": 0.2, "u_x/x": 0.2}}, 0.05)


@experiment
def rotation():
    """A bump that rotates"""
    axis, t = np.linspace(-3, 3, 48), np.linspace(0, 5, 50)
    x, y, s = np.meshgrid(axis, axis, t, indexing="ij", sparse=True)
    u = np.exp(-((x - 1.3 * np.cos(s)) ** 2 + (y - 1.3 * np.sin(s)) ** 2) / 0.6)
    return Experiment(u, (axis, axis), t, {"u_t": {"y*u_x": 1, "x*u_y": -1}}, 0.05, n_trials=10)


@experiment
def heated_rod():
    """A heated rod with a known source"""
    x, t = np.linspace(0, 1, 241), np.linspace(0, 4, 120)

    def source(s):
        return (
            np.exp(-((x - 0.3) ** 2) / 0.01) * (1 + np.sin(3 * s)) + np.exp(-((x - 0.7) ** 2) / 0.02) * np.cos(s) ** 2
        )

    def rate(s, u):
        return np.pad(0.02 * np.diff(u, 2) * 240**2 + 1.5 * source(s)[1:-1], 1)

    u, q = march(rate, 0 * x, t, "LSODA")[::3], np.transpose([source(s) for s in t])[::3]
    return Experiment(u, x[::3], t, {"u_t": {"u_xx": 0.02, "q": 1.5}}, 0.05, options={"controls": {"q": q}})


@experiment
def vorticity():
    """Vorticity in a plane, with the noisy velocities as controls"""
    axis, t = np.arange(64) * np.pi / 32, np.linspace(0, 6, 60)
    (x, y), d = np.meshgrid(axis, axis, indexing="ij"), spectral(axis)
    k = np.fft.fftfreq(64, 1 / 64)
    squares = np.maximum(k[:, None] ** 2 + k**2, 1)

    def velocity(w):
        stream = np.fft.ifft2(np.fft.fft2(w) / squares).real
        return d(stream, 1, 1), -d(stream, 1, 0)

    def rate(_, w):
        u, v = velocity(w)
        return -u * d(w, 1, 0) - v * d(w, 1, 1) + 0.02 * (d(w, 2, 0) + d(w, 2, 1))

    start = 2 * np.sin(x) * np.cos(2 * y) + np.cos(3 * x + y + 1) + 1.5 * np.sin(x + 0.5) + np.sin(2 * x - 3 * y)
    w = march(rate, start, t, rtol=1e-6)
    u, v = np.moveaxis([velocity(frame) for frame in np.moveaxis(w, -1, 0)], 0, -1)
    viscous = {"w_xx": 0.02, "w_yy": 0.02}
    terms, also = {"w_t": viscous | {"(w*u)_x": -1, "(w*v)_y": -1}}, {"w_t": viscous | {"u*w_x": -1, "v*w_y": -1}}
    return Experiment({"w": w}, (axis, axis), t, terms, 0.1, white, {"controls": {"u": u, "v": v}}, True, also, 5)


@experiment
def breather():
    """Nonlinear Schrödinger, as a complex field"""
    x, t = np.linspace(-5, 5, 256), np.linspace(0, np.pi, 250)
    s, r = np.meshgrid(t, x)
    psi = 4 * np.exp(0.5j * s) * (np.cosh(3 * r) + 3 * np.exp(4j * s) * np.cosh(r))
    psi /= np.cosh(4 * r) + 4 * np.cosh(2 * r) + 3 * np.cos(4 * s)
    return Experiment(psi, x, t, {"u_t": {"u_xx": 0.5j, "|u|^2*u": 1j}}, 0.1)


@experiment
def well():
    """Schrödinger in a quadratic well, as a complex field"""
    x, t = np.linspace(-8, 8, 192, endpoint=False), np.linspace(0, 8, 200)
    d = spectral(x)
    u = march(lambda _, u: 0.5j * (d(u, 2) - x**2 * u), np.exp(-((x - 1.5) ** 2)) + 0j, t)
    return Experiment(u, x, t, {"u_t": {"u_xx": 0.5j, "x^2*u": -0.5j}}, 0.1)


@experiment
def obstacle():
    """A plume that drifts past a disc of missing pixels"""
    axis, t = np.linspace(-2, 2, 64), np.linspace(0, 2, 40)
    x, y, s = np.meshgrid(axis, axis, t, indexing="ij", sparse=True)
    clouds = [(-1.2, -0.8, 0.15), (-0.8, 0.7, 0.3), (0.2, -1.2, 0.2)]
    u = sum(
        np.exp(-((x - a - 0.8 * s) ** 2 + (y - b - 0.3 * s) ** 2) / (2 * w + 0.2 * s)) / (w + 0.1 * s)
        for a, b, w in clouds
    )
    terms = {"u_t": {"u_x": -0.8, "u_y": -0.3, "u_xx": 0.05, "u_yy": 0.05}}
    return Experiment(np.where(x**2 + y**2 < 0.25, np.nan, u), (axis, axis), t, terms, 0.05, n_trials=10)


def diffusivity(x):
    return 0.1 + 0.08 * np.exp(-((x - 2) ** 2)) - 0.04 * np.exp(-((x - 4.3) ** 2) / 0.7)


@experiment
def varying():
    """Diffusion with a smooth D(x)"""
    x, t = np.arange(128) * np.pi / 64, np.linspace(0, 3, 100)
    d = spectral(x)
    u = march(lambda _, u: d(diffusivity(x) * d(u)), np.sin(2 * x) + np.cos(3 * x + 1) + 0.7 * np.sin(5 * x), t)
    return Experiment(u, x, t, {"u_t": {"(D(x)*u_x)_x": 1}}, 0.02, n_trials=10)


@experiment
def saturating():
    """Diffusion with a reaction that saturates"""
    x, t = np.arange(128) * np.pi / 64, np.linspace(0, 2.5, 100)
    d = spectral(x)
    u = march(lambda _, u: 0.05 * d(u, 2) - u / (0.4 + u), 1.6 + np.sin(x) + 0.5 * np.cos(4 * x), t)
    return Experiment(u, x, t, {"u_t": {"u_xx": 0.05, "u/(K1 + u)": -1}}, 0.01, n_trials=10)


@unseen
def ginzburg_landau():
    """Complex Ginzburg-Landau, with a fifth of the pixels missing"""
    x, t = np.arange(192) * 50 / 192, np.linspace(0, 20, 160)
    d, phase = spectral(x), 2 * np.pi * x / 50
    start = 0.3 * np.exp(3j * phase) + 0.4 * np.cos(5 * phase) + 0.2j * np.sin(8 * phase + 1)
    u = march(lambda _, u: u + (1 + 0.8j) * d(u, 2) - (1 - 1.5j) * np.abs(u) ** 2 * u, start, t, "RK45", 1e-7)
    u[np.random.default_rng(0).random(u.shape) < 0.2] = np.nan
    return Experiment(u, x, t, {"u_t": {"u": 1, "u_xx": 1 + 0.8j, "|u|^2*u": -1 + 1.5j}}, 0.1)


@unseen
def fokker_planck():
    """Fokker-Planck in a quadratic well: two runs, noise in proportion"""
    x, t = np.linspace(-4, 4, 150), np.linspace(0, 2.5, 80)
    variance = 0.5 + (0.08 - 0.5) * np.exp(-1.6 * t)
    runs = [np.exp(-((x[:, None] - a * np.exp(-0.8 * t)) ** 2) / (2 * variance)) / variance**0.5 for a in (2.2, -1.0)]
    return Experiment(runs, x, t, {"u_t": {"u": 0.8, "x*u_x": 0.8, "u_xx": 0.4}}, 0.05, proportional)


@unseen
def sine_gordon():
    """Sine-Gordon: a kink and an antikink collide"""
    x, t = np.linspace(-12, 12, 200), np.linspace(-10, 10, 160)
    u = 4 * np.arctan(np.sinh(0.75 * t) / (0.6 * np.cosh(1.25 * x[:, None])))
    return Experiment(u, x, t, {"u_tt": {"u_xx": 1, "sin(u)": -1}}, 0.02, options={"order": 2}, n_trials=10)


@unseen
def telegraph():
    """A damped string, with three dead sensors and ten lost frames"""
    x, t = np.linspace(0, 1, 90), np.linspace(0, 4, 240)
    k = np.pi * np.arange(1, 6)
    u = (
        np.sin(np.outer(x, k))
        * [1, -0.6, 0.4, 0.3, -0.2]
        @ (np.exp(-0.3 * t) * np.cos(np.outer(np.sqrt(k**2 - 0.09), t)))
    )
    u[[20, 47, 48]], u[:, 100:110] = np.nan, np.nan
    return Experiment(u, x, t, {"u_tt": {"u_xx": 1, "u_t": -0.6}}, 0.05, options={"order": 2})


@unseen
def channel():
    """A tracer in a measured, uneven and pulsing flow"""
    x, t = np.arange(160) * np.pi / 80, np.linspace(0, 5, 120)
    d = spectral(x)

    def speed(s):
        return (1 + 0.5 * np.sin(x)) * (1 + 0.4 * np.cos(2 * s))

    c = march(lambda s, c: -speed(s) * d(c) + 0.03 * d(c, 2) - 0.2 * c, np.exp(3 * np.cos(x - 2)) / 20, t)
    terms, controls = {"c_t": {"v*c_x": -1, "c_xx": 0.03, "c": -0.2}}, {"v": np.transpose([speed(s) for s in t])}
    return Experiment({"c": c}, x, t, terms, 0.05, options={"controls": controls})


@unseen
def patchy_habitat():
    """Fisher-KPP with a growth rate that varies in space"""
    x, t = np.arange(160) / 8, np.linspace(0, 6, 100)
    d, rate = spectral(x), 1 + 0.5 * np.sin(np.pi * x / 5) + 0.3 * np.cos(np.pi * x / 10)
    u = march(lambda _, u: 0.15 * d(u, 2) + rate * u - u**2, 0.05 + 0.8 * np.cos(0.3 * np.pi * x) ** 8, t)
    return Experiment(u, x, t, {"u_t": {"u_xx": 0.15, "r(x)*u": 1, "u^2": -1}}, 0.02, n_trials=20)


def solve_periodic(rate, start, length, t, method="DOP853"):
    """`rate(d, *fields)` may call `d(field, order)`, the spectral derivative."""
    n = len(start[0])
    k = 2j * np.pi * np.fft.rfftfreq(n, length / n)

    def d(u, order=1):
        return np.fft.irfft(k**order * np.fft.rfft(u), n)

    def flat_rate(_, v):
        return np.ravel(rate(d, *v.reshape(-1, n)))

    return solve_ivp(flat_rate, t[[0, -1]], np.ravel(start), method, t, rtol=1e-8, atol=1e-10).y.reshape(-1, n, len(t))


@variety
def rod():
    """Heat in a rod: metres and kelvin, fixed ends"""
    x, t = np.linspace(0, 0.5, 100), np.linspace(0, 300, 120)
    k = np.pi / 0.5 * np.arange(1, 6)
    u = 300 + 40 * x[:, None] + np.sin(np.outer(x, k)) * [30, -20, 15, 8, -6] @ np.exp(-1.1e-4 * np.outer(k**2, t))
    return Experiment({"u": u}, x, t, {"u_t": {"u_xx": 1.1e-4}})


@variety
def allen_cahn():
    """Allen-Cahn: insulated ends"""
    x, t = np.arange(256) / 32, np.linspace(0, 5, 100)
    start = 0.4 * np.cos(np.pi * x / 2) + 0.3 * np.cos(5 * np.pi * x / 4) - 0.2 * np.cos(2 * np.pi * x)
    (u,) = solve_periodic(lambda d, u: 0.02 * d(u, 2) + u - u**3, [start], 8, t)
    return Experiment({"u": u[:129]}, x[:129], t, {"u_t": {"u": 1, "u^3": -1, "u_xx": 0.02}})


@variety
def swift_hohenberg():
    """Swift-Hohenberg: twenty wavelengths"""
    x, t = np.arange(256) * 40 * np.pi / 256, np.linspace(0, 20, 100)
    modes = np.random.default_rng(2).normal(size=(2, 40))
    start = 0.08 * np.fft.irfft(modes[0] + 1j * modes[1], 256) * 128
    (u,) = solve_periodic(lambda d, u: -0.6 * u - 2 * d(u, 2) - d(u, 4) - u**3, [start], 40 * np.pi, t, "LSODA")
    return Experiment({"u": u}, x, t, {"u_t": {"u": -0.6, "u^3": -1, "u_xx": -2, "u_xxxx": -1}})


@variety
def schroedinger():
    """Nonlinear Schroedinger breather: two fields"""
    x, t = np.linspace(-5, 5, 256), np.linspace(0, np.pi, 250)
    s, r = np.meshgrid(t, x)
    psi = 4 * np.exp(0.5j * s) * (np.cosh(3 * r) + 3 * np.exp(4j * s) * np.cosh(r))
    psi /= np.cosh(4 * r) + 4 * np.cosh(2 * r) + 3 * np.cos(4 * s)
    terms = {"u_t": {"v_xx": -0.5, "u^2*v": -1, "v^3": -1}, "v_t": {"u_xx": 0.5, "u^3": 1, "u*v^2": 1}}
    return Experiment({"u": psi.real, "v": psi.imag}, x, t, terms)


@variety
def porous_medium():
    """Porous medium: a front with a corner"""
    x, t = np.linspace(-6, 6, 200), np.linspace(0.5, 3, 100)
    u = np.maximum(1 - x[:, None] ** 2 / (12 * t ** (2 / 3)), 0) / t ** (1 / 3)
    return Experiment({"u": u}, x, t, {"u_t": {"(u^2)_xx": 1}})


@variety
def merging_shocks():
    """Merging viscous shocks: a Chebyshev grid, open ends"""
    x, t = -4 * np.cos(np.linspace(0, np.pi, 160)), np.linspace(-2, 2, 90)
    speeds = np.array([2.0, 0.5, -1.0])[:, None, None]
    waves = np.exp((speeds**2 * t / 2 - speeds * x[:, None]) / 0.5)
    return Experiment({"u": (speeds * waves).sum(0) / waves.sum(0)}, x, t, {"u_t": {"u*u_x": -1, "u_xx": 0.25}})


@variety
def shallow_water():
    """Viscous shallow water: small waves on a deep layer"""
    x, t = np.arange(128) * 100 / 128, np.linspace(0, 12, 150)
    start = [5 + np.exp(-((x - 40) ** 2) / 50), 0.5 * np.sin(2 * np.pi * x / 100)]
    h, u = solve_periodic(lambda d, h, u: [-d(h * u), -u * d(u) - 9.81 * d(h) + 2 * d(u, 2)], start, 100, t)
    return Experiment({"h": h, "u": u}, x, t, {"h_t": {"(h*u)_x": -1}, "u_t": {"h_x": -9.81, "u*u_x": -1, "u_xx": 2}})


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


@variety
def plume():
    """A plume in two dimensions: open edges, unequal diffusion"""
    grid, t = (np.linspace(-2, 2, 60), np.linspace(-2, 2, 48)), np.linspace(0, 2, 40)
    terms = {"u_t": {"u_x": -0.8, "u_y": -0.3, "u_xx": 0.05, "u_yy": 0.12}}
    return Experiment({"u": _puffs(grid, t, (0.8, 0.3), (0.05, 0.12))}, grid, t, terms)


@variety
def cloud():
    """Diffusion in three dimensions: a 24 x 24 x 24 grid"""
    grid, t = (np.linspace(-2.5, 2, 24),) * 3, np.linspace(0, 1.5, 20)
    terms = {"u_t": {"u_xx": 0.1, "u_yy": 0.1, "u_zz": 0.1}}
    return Experiment({"u": _puffs(grid, t, (0, 0, 0), (0.1, 0.1, 0.1))}, grid, t, terms)


@variety
def string():
    """A plucked string: second order in time"""
    x, t = np.linspace(0, 0.65, 80), np.linspace(0, 0.01, 200)
    k = np.pi / 0.65 * np.arange(1, 7)
    u = np.sin(np.outer(x, k)) * (1e-3 / np.arange(1, 7) ** 2) @ np.cos(143 * np.outer(k, t))
    return Experiment({"u": u}, x, t, {"u_tt": {"u_xx": 143**2}}, options={"order": 2})
