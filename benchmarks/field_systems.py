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


EXPERIMENTS, UNSEEN = {}, {}


def listed_in(table, make):
    table[make.__doc__] = cache(make)
    return make


experiment, unseen = partial(listed_in, EXPERIMENTS), partial(listed_in, UNSEEN)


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
    return Experiment(u, (axis, axis), t, {"u_t": {"y*u_x": 1, "x*u_y": -1}}, 0.05)


@experiment
def heated_rod():
    """A heated rod with a known source"""
    x, t = np.linspace(0, 1, 241), np.linspace(0, 4, 120)

    def source(s):
        return np.exp(-((x - 0.3) ** 2) / 0.01) * (1 + np.sin(3 * s)) + np.exp(-((x - 0.7) ** 2) / 0.02) * np.cos(s) ** 2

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
    return Experiment({"w": w}, (axis, axis), t, terms, 0.1, white, {"controls": {"u": u, "v": v}}, True, also)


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
    return Experiment(np.where(x**2 + y**2 < 0.25, np.nan, u), (axis, axis), t, terms, 0.05)


def diffusivity(x):
    return 0.1 + 0.08 * np.exp(-((x - 2) ** 2)) - 0.04 * np.exp(-((x - 4.3) ** 2) / 0.7)


@experiment
def varying():
    """Diffusion with a smooth D(x)"""
    x, t = np.arange(128) * np.pi / 64, np.linspace(0, 3, 100)
    d = spectral(x)
    u = march(lambda _, u: d(diffusivity(x) * d(u)), np.sin(2 * x) + np.cos(3 * x + 1) + 0.7 * np.sin(5 * x), t)
    return Experiment(u, x, t, {"u_t": {"(D(x)*u_x)_x": 1}}, 0.02)


@experiment
def saturating():
    """Diffusion with a reaction that saturates"""
    x, t = np.arange(128) * np.pi / 64, np.linspace(0, 2.5, 100)
    d = spectral(x)
    u = march(lambda _, u: 0.05 * d(u, 2) - u / (0.4 + u), 1.6 + np.sin(x) + 0.5 * np.cos(4 * x), t)
    return Experiment(u, x, t, {"u_t": {"u_xx": 0.05, "u/(K1 + u)": -1}}, 0.01)
