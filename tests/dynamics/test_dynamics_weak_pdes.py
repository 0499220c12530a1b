"""The weak form finds the right terms of plain fields, and says how sure it is."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.io import loadmat

import sparse_ard as sa


def noisy(clean, share, seed=0):
    return clean + share * clean.std() * np.random.default_rng(seed).normal(size=clean.shape)


def assert_terms(found, expected, rtol):
    assert {target: set(each) for target, each in found.terms.items()} == {k: set(e) for k, e in expected.items()}
    for target, terms in expected.items():
        assert found.terms[target] == pytest.approx(terms, rel=rtol, abs=0)


def notes(found):
    return " ".join(found.caveats)


@pytest.mark.parametrize(("noise", "rtol"), [(0, 1e-5), (0.2, 0.02), (1.0, 0.1)])
@pytest.mark.parametrize(
    ("file", "field", "time", "terms"),
    [
        ("burgers", "usol", "t", {"u*u_x": -1, "u_xx": 0.1}),
        ("kdv", "usol", "t", {"u*u_x": -6, "u_xxx": -1}),
        ("kuramoto_sivashinsky", "uu", "tt", {"u*u_x": -1, "u_xx": -1, "u_xxxx": -1}),
    ],
)
def test_public_fields_as_loadmat_gives_them(public_data, file, field, time, terms, noise, rtol):
    data = loadmat(public_data / f"{file}.mat")
    found = sa.discover_pde(noisy(data[field], noise), data["x"], data[time])
    assert_terms(found, {"u_t": terms}, rtol)
    assert not notes(found)


@pytest.mark.parametrize("make", ["burgers", "kuramoto_sivashinsky"])
def test_noise_twice_the_signal(make):
    data = getattr(sa.datasets, make)(noise=2.0)
    found = sa.discover_pde(data.u, data.x, data.t)
    assert_terms(found, data.terms, 0.2)
    assert found.noise[0] == pytest.approx(2 * data.clean.std(), rel=0.05)


def test_two_fields_in_a_plane():
    data = sa.datasets.reaction_diffusion(noise=0.1)
    assert_terms(sa.discover_pde(data.u, data.x, data.t), data.terms, 0.03)


def test_three_dimensions():
    x, t = np.linspace(-2, 2, 16), np.linspace(0, 1, 12)
    a, b, c, s = np.meshgrid(x, x, x, t, indexing="ij", sparse=True)
    u = np.exp(-((a - 0.5 * s) ** 2 + (b + s) ** 2 + (c - 0.2 * s) ** 2))
    found = sa.discover_pde(noisy(u, 0.01), (x, x, x), t, degree=2, max_derivative=2)
    assert_terms(found, {"u_t": {"u_x": -0.5, "u_y": 1, "u_z": -0.2}}, 0.01)


def test_a_wave_equation_on_a_stretched_grid_that_falls():
    x, t = 3 * np.cos(np.linspace(0, np.pi, 100))[:, None], np.linspace(0, 1, 80)
    u = np.exp(-4 * (x - 2 * t + 1) ** 2) + np.exp(-2 * (x + 2 * t - 1) ** 2)
    u[:, 30] = np.nan
    assert_terms(sa.discover_pde(u, x, t, order=2), {"u_tt": {"u_xx": 4}}, 1e-4)


def test_more_waves_than_the_windows_can_cover():
    x, t = np.arange(1500) * 0.1, np.arange(100) * 0.1
    u = sum(np.sin(k * x[:, None] - (k + 0.05 * k**3) * t + k * k) for k in (3, 3.5, 4.3, 5))
    assert_terms(sa.discover_pde(noisy(u, 0.05), x, t), {"u_t": {"u_x": -1, "u_xxx": 0.05}}, 0.02)


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
def test_says_when_two_models_fit_alike(noise):
    x, t = np.linspace(-15, 15, 200), np.linspace(0, 8, 80)
    found = sa.discover_pde(noisy(0.5 / np.cosh((x[:, None] - t + 4) / 2) ** 2, noise), x, t)
    assert_terms(found, {"u_t": {"u_x": -1}}, 1e-3)
    assert "u*u_x and u_xxx in place of u_x" in notes(found)


def test_pointwise_fields():
    data = sa.datasets.burgers()
    assert_terms(sa.discover_pde(data.u, data.x, data.t, method="pointwise"), data.terms, 1e-3)
    assert "method='weak'" in notes(sa.discover_pde(noisy(data.u, 0.05), data.x, data.t, method="pointwise"))


def test_refit_a_loaded_field_equation(tmp_path):
    data = sa.datasets.burgers(noise=0.05)
    sa.discover_pde(data.u, data.x, data.t).save(tmp_path / "burgers.json")
    loaded = sa.load_equations(tmp_path / "burgers.json")
    assert_terms(loaded.refit(data.clean, data.x, data.t), data.terms, 1e-5)
    with pytest.raises(ValueError, match="hold no data"):
        loaded.refit()


def test_a_slow_field_whose_terms_are_noisier_than_its_rate():
    """Swift-Hohenberg settles, so that large derivatives in space nearly cancel."""
    x, t = np.arange(256) * np.pi / 16, np.linspace(0, 15, 150)
    decay = np.exp(0.002 * (0.3 - (1 - (np.arange(129) / 8) ** 2) ** 2))
    frames = [np.cos(x / 8) * np.sin(1.25 * x) + np.exp(-((x - 20) ** 2))]
    for _ in t[1:]:
        u = frames[-1]
        for _ in range(50):
            u = np.fft.irfft(decay * np.fft.rfft(u - 0.002 * u**3))
        frames.append(u)
    results = [sa.discover_pde(noisy(np.transpose(frames), 0.5, seed), x, 0.1).terms["u_t"] for seed in range(4)]
    assert results.count(pytest.approx({"u": -0.7, "u^3": -1, "u_xx": -2, "u_xxxx": -1}, rel=0.25)) >= 3


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_travelling_front_names_the_law_behind_it(noise):
    x, t = np.linspace(-15, 15, 200), np.linspace(0, 8, 80)
    found = sa.discover_pde(noisy((1 + np.exp(x[:, None] / 6**0.5 - 5 * t / 6)) ** -2, noise), x, t)
    assert_terms(found, {"u_t": {"u_x": -5 / 6**0.5}}, 1e-2)
    assert "u, u^2 and u_xx in place of u_x. Any travelling wave" in notes(found)


def test_intervals_cover_the_truth():
    data, misses = sa.datasets.burgers(n_points=128, t=np.linspace(0, 10, 41)), []
    for seed in range(40):
        found = sa.discover_pde(noisy(data.clean, 0.2, seed), data.x, data.t, degree=2, max_derivative=2)
        intervals = found.intervals(0.8)["u_t"]
        misses += [not low < data.terms["u_t"].get(name, 0) < high for name, (low, high) in intervals.items()]
    assert 0.06 < np.mean(misses) < 0.35


def test_the_degree_of_a_field_is_chosen():
    x, t = np.arange(96) * np.pi / 48, np.linspace(0, 1, 60)
    squares = np.arange(49.0) ** 2

    def rate(_, u):
        return np.fft.irfft(-0.02 * squares * np.fft.rfft(u)) + u - u**5

    u = solve_ivp(rate, (0, 1), np.sin(x) + 0.6 * np.cos(3 * x), t_eval=t, rtol=1e-8, atol=1e-10).y
    assert_terms(sa.discover_pde(noisy(u, 0.002), x, t), {"u_t": {"u": 1, "u^5": -1, "u_xx": 0.02}}, 0.02)
