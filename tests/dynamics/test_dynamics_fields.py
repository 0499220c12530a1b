"""Fields as experiments record them: runs, holes, controls, geometry, complex values, xarray and walls."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import sparse_ard as sa
from benchmarks import field_instruments as instruments
from benchmarks import field_systems as systems
from benchmarks.field_systems import Experiment, blurred, patchy, proportional


def built_in(name, noise, spoil, **options):
    data = getattr(sa.datasets, name)(**options)
    return Experiment(data.clean, data.x, data.t, data.terms, noise, spoil)


CASES = {
    "holes": lambda: built_in("kuramoto_sivashinsky", 0.2, patchy),
    "blurred": lambda: built_in("kuramoto_sivashinsky", 0.5, blurred, n_points=1024),
    "proportional": lambda: built_in("burgers", 0.2, proportional),
    "runs": systems.three_modes,
    "radial": systems.radial,
    "offsets": instruments.soil,
    "sparse times": instruments.spheroid,
}


@pytest.mark.parametrize("name", CASES)
def test_the_terms_are_found_and_their_intervals_cover(name):
    case = CASES[name]()
    results = [case.discover(case.noise, seed) for seed in range(5)]
    exact = [found for found in results if case.truth_for(found)]
    assert len(exact) >= 4
    covered = [
        low.real <= true.real <= high.real and low.imag <= true.imag <= high.imag
        for found in exact
        for term, (low, high) in found.intervals(0.99)["u_t"].items()
        for true in [complex(case.terms["u_t"][term])]
    ]
    assert np.mean(covered) >= 0.8


@pytest.mark.parametrize(
    ("make", "noise"),
    [(systems.rotation, 0), (systems.obstacle, 0.05), (systems.heated_rod, 0.05), (systems.well, 0.1)],
)
def test_the_law_replays_its_data_and_survives_a_file(make, noise, tmp_path):
    from sparse_ard.dynamics.solve.field_replay import replay_fields

    case = make()
    found = case.discover(noise, 0)
    assert found.terms["u_t"] == pytest.approx(case.terms["u_t"], rel=0.05)
    assert not found.caveats
    run = replay_fields(found)
    clean = case.clean[..., np.isin(case.t, run.times)]
    assert np.nanstd(run.simulated[0] - clean) < 0.1 * np.nanstd(clean)
    found.save(tmp_path / "law.json")
    assert sa.load_equations(tmp_path / "law.json").terms == found.terms


def test_the_kind_of_noise_is_reported():
    assert CASES["proportional"]().discover(0.2, 0).noise_model[0].proportional == pytest.approx(0.2, rel=0.15)
    case = CASES["blurred"]()
    assert case.discover(0.5, 0).noise[0] == pytest.approx(0.5 * case.clean.std(), rel=0.1)


def test_a_coefficient_that_varies_has_a_band_and_simulates():
    case = systems.varying()
    found = case.discover(case.noise, 0)
    assert list(found.terms["u_t"]) == ["(D(x)*u_x)_x"]
    curve = found.profiles()["D"]
    true = systems.diffusivity(curve.index.to_numpy())
    assert_allclose(curve["value"].iloc[2:-2], true[2:-2], rtol=0.1)
    assert np.mean((curve["low"] < true) & (true < curve["high"])) > 0.8
    assert_allclose(found.simulate(case.clean[:, 0], case.t), case.clean, atol=0.05)
    assert sa.plot.profiles(found)[0, 0].get_ylabel() == "D"
    assert found.refit().terms["u_t"] == pytest.approx({"(D(x)*u_x)_x": 1}, rel=0.02)


def test_intervals_of_a_complex_field_have_the_right_width():
    case = systems.breather()
    case = replace(case, clean=case.clean[::2, ::2], x=case.x[::2], t=case.t[::2])
    case.options = {"known": {"u_t": "1j*(a*u_xx + b*|u|^2*u)"}}
    results = [case.discover(0.1, seed).equations[0].model.parameters["b"] for seed in range(25)]
    assert 0.6 < np.sqrt(np.mean([((each.value - 1) / each.std) ** 2 for each in results])) < 1.4


def test_a_curve_leaves_the_other_coefficients_unbiased():
    case = systems.patchy_habitat()
    results = [case.discover(case.noise, seed) for seed in range(2)]
    assert all(map(case.truth_for, results))
    assert np.mean([found.terms["u_t"]["u_xx"] for found in results]) == pytest.approx(0.15, rel=0.005)


def test_a_speed_that_varies_across_the_flow():
    axis, t = np.arange(24) * np.pi / 12, np.linspace(0, 1, 12)
    x, y, s = np.meshgrid(axis, axis, t, indexing="ij", sparse=True)
    carried = x - np.exp(np.cos(y)) / 2 * s
    u = systems.white(np.sin(carried + y) + np.cos(2 * carried), 0.01, np.random.default_rng(0))
    found = sa.discover_pde(u, (axis, axis), t, degree=1, max_derivative=1)
    assert list(found.terms["u_t"]) == ["c(y)*u_x"]
    curve = found.profiles()["c"]["value"].iloc[8:-8]
    assert_allclose(curve, -np.exp(np.cos(curve.index)) / 2, atol=0.05)


def test_a_potential_that_absorbs_is_two_curves():
    x, t = np.linspace(-6, 6, 72, endpoint=False), np.linspace(0, 4, 70)
    d, rate = systems.spectral(x), lambda x: 1j * np.cos(np.pi * x / 3) - 0.5 * np.exp(-((x + 1) ** 2) / 2)
    u = systems.march(lambda _, u: 0.5j * d(u, 2) + rate(x) * u, np.exp(1j * np.pi * x / 3) + np.exp(-(x**2)), t)
    found = sa.discover_pde(systems.white(u, 0.02, np.random.default_rng(0)), x, t, degree=1, max_derivative=2)
    terms, curves = found.terms["u_t"], found.profiles()
    assert terms.keys() == {"u_xx", "r(x)*u", "r_(x)*u"}
    total = sum(terms[f"{name}(x)*u"] * each["value"] for name, each in curves.items()).iloc[8:-8]
    assert_allclose(total, rate(total.index.to_numpy()), atol=0.05)


def test_wild_pixels_are_set_aside_and_fronts_are_not():
    data, rng = sa.datasets.burgers(noise=0.02), np.random.default_rng(0)
    wild = rng.random(data.u.shape) < 0.003
    u = np.where(wild, -9999, np.where(rng.random(wild.shape) < 0.1, np.nan, data.u))
    found = sa.discover_pde(u, data.x, data.t)
    assert found.terms["u_t"] == pytest.approx(data.terms["u_t"], rel=0.01)
    assert found.noise_model[0].wild == wild.sum()
    assert systems.porous_medium().discover(0, 0).noise_model[0].wild == 0


def test_interpolated_pixels_do_not_bias_a_cubic():
    x, t = np.arange(1024)[:, None] / 128, np.linspace(0, 5, 400)
    start = 0.5 * np.sin(np.pi * x / 4) + 0.3 * np.cos(0.75 * np.pi * x)
    u = start / np.sqrt(start**2 + (1 - start**2) * np.exp(-2 * t))
    case = Experiment(u, x, t, {}, spoil=patchy, options={"known": {"u_t": "b*u - c*u^3"}})
    results = [case.discover(0.03, seed).equations[0].model.parameters["b"] for seed in range(8)]
    assert abs(np.mean([(each.value - 1) / each.std for each in results])) < 1


def test_known_parameters_by_finite_differences():
    case = replace(systems.saturating(), options={"known": {"u_t": "u_xx/Pe - V*u/(K + u)"}, "method": "pointwise"})
    assert case.discover(0, 0).parameters == pytest.approx({"Pe": 20, "V": 1, "K": 0.4}, rel=1e-4)
    assert "method='weak'" in " ".join(case.discover(0.01, 0).caveats)


def test_known_parameters_are_found_without_a_guess():
    case = systems.saturating()
    u = systems.white(case.clean, 0.02, np.random.default_rng(0))
    found = sa.discover_pde(u, case.x, case.t, known={"u_t": "u_xx/Pe - V*u/(K + u)"})
    assert found.parameters == pytest.approx({"Pe": 20, "V": 1, "K": 0.4}, rel=0.05)
    assert found.refit(case.clean, case.x, case.t).parameters == pytest.approx({"Pe": 20, "V": 1, "K": 0.4}, rel=1e-3)
    assert_allclose(found.simulate(case.clean[:, 0], case.t), case.clean, atol=0.02)


def test_a_parameter_is_tied_across_complex_parts_and_across_fields():
    case = systems.breather()
    found = sa.discover_pde(case.clean, case.x, case.t, known={"u_t": "1j*(a*u_xx + b*|u|^2*u)"})
    assert found.parameters == pytest.approx({"a": 0.5, "b": 1}, rel=1e-4)
    parts = {"u": case.clean.real, "v": case.clean.imag}
    found = sa.discover_pde(parts, case.x, case.t, known={"u_t": "-a*v_xx + ...", "v_t": "a*u_xx + u*(u^2 + v^2)"})
    assert found.terms["u_t"] == pytest.approx({"v_xx": -0.5, "u^2*v": -1, "v^3": -1}, rel=1e-4)


def test_bounds_hold_and_what_cannot_be_determined_is_named():
    data = sa.datasets.burgers(noise=0.05)
    arguments = data.u, data.x, data.t
    found = sa.discover_pde(*arguments, known={"u_t": "nu*u_xx - u*u_x"}, bounds={"nu": (0.11, None)})
    assert found.parameters["nu"] == pytest.approx(0.11)
    assert "u_xx" not in sa.discover_pde(*arguments, max_derivative=2, bounds={("u_t", "u_xx"): (0, 0)}).terms["u_t"]
    assert "cannot determine a and b" in str(sa.discover_pde(*arguments, known={"u_t": "a*b*u_xx - u*u_x"}))
    with pytest.raises(ValueError, match="Every field needs data"):
        sa.discover_pde(*arguments, known={"heat_t": "heat"})


def test_xarray_goes_in_and_comes_out_by_name():
    case = systems.heated_rod()
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(case.t, unit="s")
    variables = {"T": (("when", "z"), case.clean.T), "q": (("z", "when"), case.options["controls"]["q"])}
    movie = xr.Dataset(variables, {"when": dates, "z": case.x})
    found = sa.discover_pde(movie, controls=["q"])
    assert found.terms["T_t"] == pytest.approx({"T_zz": 0.02, "q": 1.5}, rel=0.01)
    result = found.simulate(movie.isel(when=0), movie["when"], controls=movie, boundary="fixed")
    xr.testing.assert_allclose(result["T"], movie["T"], atol=0.01)
    assert found.refit(movie, controls="q").terms["T_t"] == pytest.approx(found.terms["T_t"], rel=1e-4)
    with pytest.raises(ValueError, match="Say which is time"):
        sa.discover_pde(xr.DataArray(case.clean, dims=("a", "b")))


def test_walls_in_a_plane():
    x, y, t = np.linspace(0, 1, 30), np.linspace(0, 2, 36), np.linspace(0, 1, 30)
    u = sum(
        np.einsum(
            "i,j,k",
            np.sin(m * np.pi * x),
            np.cos(n * np.pi * y / 2),
            np.exp(-0.05 * np.pi**2 * (m * m + n * n / 4) * t),
        )
        for m, n in [(1, 1), (2, 3), (1, 4)]
    )
    found = sa.discover_pde(u, (x, y), t, degree=1, max_derivative=2)
    for boundary in ["fixed", "insulated"], "data":
        assert_allclose(found.simulate(u[..., 0], t, boundary=boundary), u, atol=0.01)
    for boundary, times, message in [("wall", t, "boundary must be"), ("data", 2 * t, "times from 0 to 1")]:
        with pytest.raises(ValueError, match=message):
            found.simulate(u[..., 0], times, boundary=boundary)


def test_a_periodic_complex_field_is_simulated():
    x, t = np.linspace(-15, 15, 192, endpoint=False), np.linspace(0, 2, 9)
    soliton = np.exp(1j * x[:, None]) / np.cosh(x[:, None] - t)
    found = systems.breather().discover(0, 0)
    assert_allclose(found.simulate(soliton[:, 0], t, x=x), soliton, atol=1e-4)


def test_the_data_are_not_kept_by_reference_and_runs_are_drawn():
    case = systems.three_modes()
    runs = [run.copy() for run in case.clean]
    runs[2][5:9, :4] = np.nan
    found = sa.discover_pde(runs, case.x, case.t)
    runs[1][:] = 0
    assert_allclose(found.data.values[1], case.clean[1])
    assert "Not simulated" not in found.plot(trajectory=2)[0, 1].get_xlabel()
    with pytest.raises(ValueError, match="an item for each of the 3 runs"):
        replace(case, x=case.x[:2]).discover(0, 0)
