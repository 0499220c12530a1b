"""What can be done with a fitted path: its states, forecasts from it, and pictures of it."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose
from scipy.integrate import odeint

import sparse_ard as sa
from sparse_ard.dynamics.solve import forecast

T = np.linspace(0, 3, 25)


def product_of_chain(t, k=2.0):
    return k / (k - 0.5) * (np.exp(-0.5 * t) - np.exp(-k * t))


def test_bands_hold_the_future_at_their_rate(monkeypatch):
    def growth(t):
        return 1 / (1 + 20 * np.exp(-t))

    monkeypatch.setattr(forecast, "N_DRAWS", 39)
    rng, later, held = np.random.default_rng(0), np.array([3.5, 6.0]), []
    for _ in range(20):
        found = sa.discover_ode(growth(T) + 0.01 * rng.normal(size=25), T, names="n", known={"n'": "r*n*(1 - n/K)"})
        _, low, high = found.forecast(later, level=0.6)
        held.append((low["n"] < growth(later)) & (growth(later) < high["n"]))
    assert 0.35 <= np.mean(held) <= 0.85


def test_hidden_states_and_runs_on_the_users_own_dates(tmp_path):
    rng, days = np.random.default_rng(0), pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(25), "D")
    tables = [
        pd.DataFrame({"when": days.astype(str), "b": product_of_chain(T, k) + 0.002 * rng.normal(size=25)})
        for k in (2.0, 4.0)
    ]
    day = 8 * 86_400
    known = {"a'": f"-k*a/{day}", "b'": f"(k*a - 0.5*b)/{day}"}
    found = sa.discover_ode(tables, "when", known=known, per_run="k", start={"a": 1})
    assert_allclose(found.parameters["k"], [2, 4], rtol=0.05)
    assert (found.states[1].index == days).all()
    assert_allclose(found.states[1]["a"], np.exp(-4 * T), atol=0.02)
    assert_allclose(found.in_run(1).simulate(found.states[1].iloc[0], days), found.states[1], atol=0.01)

    value = found.forecast(["2024-04-02"], trajectory=1).value
    assert_allclose(value.loc["2024-04-02", "b"], product_of_chain(4.0, 4.0), rtol=0.02)
    for t, message in [(["2024-03-02"], "at 2024-03-25"), (pd.to_timedelta([99], "D"), "same kind")]:
        with pytest.raises(ValueError, match=message):
            found.forecast(t)

    measured, hidden = found.plot(trajectory=1).flat
    assert (hidden.get_xlabel().split()[0], hidden.get_ylabel()) == ("when", "a\n(hidden)")
    assert_allclose(measured.lines[0].get_xydata(), np.c_[date2num(days), tables[1]["b"]])
    plt.close("all")

    found.save(tmp_path / "chain.json")
    again = sa.load_equations(tmp_path / "chain.json").refit(tables[1], "when", start={"a": 1})
    assert_allclose(again.parameters["k"], 4, rtol=0.05)


def test_a_forecast_remembers_the_controls_that_are_still_on_their_way():
    def push(t):
        return np.sin(t) * np.sin(0.37 * t)

    t = np.arange(0, 30, 0.25)
    u, x = push(t), odeint(lambda x, now: push(max(now - 2, 0)) - x, 0, t, hmax=0.1)[:, 0]
    x += 0.002 * np.random.default_rng(0).normal(size=len(t))
    found = sa.discover_ode(x[:100], t[:100], names="x", controls=u[:100], known={"x'": "u0(t - tau) - g*x"})
    for controls in (u[100:], push):
        assert_allclose(found.forecast(t[100:], controls=controls).value["x"], x[100:], atol=0.03)


def test_the_band_of_a_chaotic_recurrence_grows_to_fill_its_range():
    x = [0.3]
    for _ in range(139):
        x.append(3.9 * x[-1] * (1 - x[-1]))
    value, low, high = sa.discover_recurrence(x[:100] + np.random.default_rng(0).normal(0, 0.002, 100)).forecast(40)
    assert list(value.index) == list(range(100, 140))
    assert_allclose(value["x0"][:2], x[100:102], atol=0.03)
    assert (high - low).iloc[0, 0] < 0.05 < 0.7 < (high - low).iloc[-1, 0] < 1


def test_a_result_of_the_weak_form_gets_its_path_when_asked():
    data = sa.datasets.lotka_volterra(noise=0.05)
    found = sa.discover_ode(data.x[:250], data.t[:250], degree=2, method="weak")
    assert_allclose(found.states, data.clean[:250], atol=0.5)
    assert_allclose(found.forecast(data.t[250:]).value, data.clean[250:], atol=1)
