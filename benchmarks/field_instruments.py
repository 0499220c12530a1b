"""Fields with the faults of instruments: photon counts, hot pixels, flicker, clouds, sensors that are slightly off."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from benchmarks.field_systems import Experiment, listed_in, march, spectral, white

INSTRUMENTS = {}
instrument = partial(listed_in, INSTRUMENTS)


@instrument
def bleached_spot():
    """A bleached spot recovers, in photon counts of 10 to 100"""
    axis, t = np.arange(56) * 0.25, np.arange(50) * 0.1
    x, y, s = np.meshgrid(axis, axis, t, indexing="ij", sparse=True)
    width = 3 + 4 * 0.9 * s
    counts = 100 * (1 - 0.9 * 3 / width * np.exp(-((x - 6.5) ** 2 + (y - 7.5) ** 2) / width))
    terms = {"u_t": {"u_xx": 0.9, "u_yy": 0.9}}
    return Experiment(counts, (axis, axis), t, terms, 0.1, lambda clean, _, rng: rng.poisson(clean), n_trials=10)


@instrument
def soil():
    """Soil temperature: 14 probes at uneven depths, each off by about 0.1 K, rounded to 0.1 K"""
    z = np.array([2, 4, 6, 8, 10, 13, 16, 20, 24, 28, 33, 38, 44, 50]) / 100
    t = np.arange(24 * 20) / 24
    waves = [(1, 6, 0), (0.5, 1.5, 1), (3.3, 2, 2), (7.9, 3, 4), (19, 2, 0.5)]  # Days, kelvins, phase
    u = 14 + sum(
        size * np.exp(1j * (2 * np.pi * t / days + phase) - (1 + 1j) * np.sqrt(np.pi / days / 0.05) * z[:, None]).real
        for days, size, phase in waves
    )

    def logged(clean, share, rng):
        return np.round(white(clean, share, rng) + 0.1 * rng.normal(size=(len(z), 1)), 1)

    return Experiment(u, z, t, {"u_t": {"u_xx": 0.05}}, 0.02, logged)


@instrument
def gray_scott():
    """Gray-Scott pulses: two fields on an 8-bit camera, with one pixel in 500 saturated"""
    x, t = np.arange(200) / 2, np.linspace(0, 600, 200)
    d, seed = spectral(x), np.exp(-((x - 45) ** 2) / 20)

    def rate(_, w):
        a, b = w
        return [d(a, 2) - a * b**2 + 0.03 * (1 - a), 0.5 * d(b, 2) + a * b**2 - 0.085 * b]

    def filmed(clean, share, rng):
        levels = np.round(200 * white(clean, share, rng) + 20).clip(0, 255)
        return (np.where(rng.random(clean.shape) < 0.002, 255, levels) - 20) / 200

    a, b = march(rate, [1 - 0.5 * seed, 0.3 * seed], t, "RK45", 1e-7)
    terms = {"a_t": {"1": 0.03, "a": -0.03, "a*b^2": -1, "a_xx": 1}, "b_t": {"b": -0.085, "a*b^2": 1, "b_xx": 0.5}}
    return Experiment({"a": a, "b": b}, x, t, terms, 0.03, filmed, n_trials=20)


@instrument
def cantilever():
    """A damped cantilever: 40 markers, in metres, and frames at irregular times"""
    x = np.linspace(0, 0.3, 40)
    t = (np.arange(900) + np.random.default_rng(0).uniform(-0.3, 0.3, 900)) / 3000
    u = 0.0
    for root, size in [(1.87510407, 2e-3), (4.69409113, -8e-4), (7.85475744, 3e-4)]:
        k, ratio = root / 0.3, (np.cosh(root) + np.cos(root)) / (np.sinh(root) + np.sin(root))
        shape = np.cosh(k * x) - np.cos(k * x) - ratio * (np.sinh(k * x) - np.sin(k * x))
        u = u + size * np.outer(shape, np.exp(-4 * t) * np.cos(np.sqrt(2.2 * k**4 - 16) * t))
    return Experiment(u, x, t, {"u_tt": {"u_xxxx": -2.2, "u_t": -8}}, 0.02, options={"order": 2})


@instrument
def traffic():
    """Traffic on a ring road: 60 detectors, each with noise that lingers for five readings"""
    x, t = np.arange(240) / 40, np.linspace(0, 0.15, 300)
    d = spectral(x)
    start = 45 + 25 * np.exp(-((x - 2) ** 2) / 0.5) + 12 * np.sin(2 * np.pi * x / 3)
    u = march(lambda _, u: -d(90 * u - 0.75 * u**2) + 2.5 * d(u, 2), start, t, "LSODA")[::4]

    def lingering(clean, share, rng):
        noise = lfilter([0.6], [1, -0.8], rng.normal(size=(len(clean), len(t) + 50)))[:, 50:]
        return clean + share * clean.std() * noise

    return Experiment(u, x[::4], t, {"u_t": {"u_x": -90, "u*u_x": 1.5, "u_xx": 2.5}}, 0.05, lingering)


@instrument
def gravity_current():
    """Syrup spreads over a wet plate, under a lamp that flickers by 1 %"""
    x, t = np.arange(192) / 16, np.linspace(0, 8, 150)
    d = spectral(x)
    start = 0.2 + np.exp(-((x - 4.5) ** 2)) + 0.7 * np.exp(-((x - 8) ** 2) / 0.6)
    u = march(lambda _, u: 0.06 * d(u**4, 2), start, t)

    def flickering(clean, share, rng):
        return white(clean * (1 + 0.01 * rng.normal(size=len(t))), share, rng)

    return Experiment(u, x, t, {"u_t": {"(u^4)_xx": 0.06}}, 0.02, flickering, n_trials=10)


@instrument
def spheroid():
    """A drug soaks into a sphere of cells that take it up: 16 frames, ever further apart"""
    r, t = (np.arange(60) + 0.5) * 5, np.geomspace(3, 120, 16)
    k, decay = np.pi / 300 * np.arange(1, 200), np.sqrt(0.01 / 120)
    weights = 2 * (-1.0) ** np.arange(1, 200) * k / (k**2 + decay**2)
    u = 300 * np.sinh(decay * r[:, None]) / np.sinh(decay * 300)
    u = (u + np.sin(np.outer(r, k)) * weights @ np.exp(-np.outer(120 * k**2 + 0.01, t))) / r[:, None]
    return Experiment(u, r, t, {"u_t": {"u_xx": 120, "u_x/x": 240, "u": -0.01}}, 0.01)


@instrument
def sea_surface():
    """Sea temperature in kelvin, carried by a current, under clouds that hide a fifth of it"""
    axis, t = np.arange(64) * 4.0, np.arange(40) / 2
    waves, rng = 2 * np.pi * np.fft.fftfreq(128, 4), np.random.default_rng(1)
    k, m = waves[:, None, None], waves[:, None]
    start = np.fft.fft2(gaussian_filter(rng.normal(size=(128, 128)), 4, mode="wrap"))[..., None]
    u = np.fft.ifft2(start * np.exp(t * (-5j * k + 2j * m - 8 * (k**2 + m**2))), axes=(0, 1)).real[:64, :64]

    def clouded(clean, share, rng):
        cover = gaussian_filter(rng.normal(size=clean.shape), (4, 4, 0.7))
        return np.where(cover > np.quantile(cover, 0.8), np.nan, white(clean, share, rng))

    terms = {"u_t": {"u_x": -5, "u_y": 2, "u_xx": 8, "u_yy": 8}}
    return Experiment(288 + u / u.std(), (axis, axis), t, terms, 0.05, clouded, n_trials=5)


def _carried(start, speed, diffusion):
    """The exact drift and diffusion of a profile on a ring, with its coordinates and times."""
    x, t = np.arange(128) * 20 / 128, np.linspace(0, 10, 101)
    k = 2 * np.pi * np.fft.fftfreq(128, x[1])[:, None]
    modes = np.fft.fft(start(x))[:, None] * np.exp(-t * (1j * speed * k + diffusion * k**2))
    return np.fft.ifft(modes, axis=0).real, x, t


@instrument
def saturated_spots():
    """Two spots of dye spread, on an 8-bit camera that saturates in 3 % of the pixels"""
    spots = _carried(
        lambda x: 12 + 450 * np.exp(-(((x - 7) / 1.2) ** 2)) + 220 * np.exp(-(((x - 14) / 0.8) ** 2)), 0, 0.25
    )

    def filmed(clean, share, rng):
        return np.round(white(clean, share, rng)).clip(0, 255)

    return Experiment(*spots, {"u_t": {"u_xx": 0.25}}, 0.03, filmed, n_trials=20)


@instrument
def tracer():
    """A tracer drifts and spreads. Two thirds of the readings are under the detection limit, and stored as 0"""

    def assayed(clean, share, rng):
        return np.where((u := white(clean, share, rng)) < 0.1, 0, u)

    plume = _carried(lambda x: 2 * np.exp(-((x - 5) ** 2)), 0.5, 0.25)
    return Experiment(*plume, {"u_t": {"u_x": -0.5, "u_xx": 0.25}}, 0.03, assayed)


def photons(peak):
    """Counts whose mean is `peak` at the brightest pixel, in the field's own units."""
    return lambda clean, _, rng: rng.poisson(clean.clip(0) * peak / clean.max()) * clean.max() / peak


def digitised(n_levels):
    """Rounding to about `n_levels`, after any noise. The gain differs from trial to trial, and so does the error."""

    def stored(clean, share, rng):
        step = clean.max() / n_levels * rng.uniform(0.9, 1.1)
        return step * np.round(white(clean, share, rng) / step)

    return stored


@instrument
def faint_plume():
    """A plume in the dark, with ten photons at its peak"""
    return replace(tracer(), noise=0.4, spoil=photons(10), n_trials=20)


@instrument
def coarse_plume():
    """A plume rounded to 20 levels, with too little noise to dither it"""
    return replace(tracer(), noise=0.02, spoil=digitised(20), n_trials=20)


@instrument
def switched_heater():
    """A ring is warmed by a heater that is switched at sample times, and held between them"""
    x, t = np.arange(128) * 20 / 128, np.arange(101) / 10
    rates = -0.3 * (2 * np.pi * np.fft.fftfreq(128, x[1])) ** 2 - 0.2
    q, modes = np.outer(np.exp(-((x - 8) ** 2)), np.arange(101) % 40 < 20), [np.zeros(128)]
    for source in np.fft.fft(2 * q.T[:-1]):
        modes.append(np.exp(rates / 10) * modes[-1] + np.expm1(rates / 10) / rates * source)
    terms = {"u_t": {"1": 4, "u": -0.2, "q": 2, "u_xx": 0.3}}
    return Experiment(20 + np.fft.ifft(modes).real.T, x, t, terms, 0.03, options={"controls": {"q": q}}, n_trials=20)
