"""Fields that an instrument has censored, counted or rounded, fields that rest at an extreme, and held controls."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import sparse_ard as sa
from benchmarks.field_instruments import digitised, photons, saturated_spots, switched_heater, tracer
from benchmarks.field_systems import Experiment, proportional, white
from sparse_ard.dynamics.solve.field_replay import replay_fields


def trials(case, n=5):
    """The first has the defaults. The others stay at the first degree, since the higher ones take most of the time."""
    cubic = replace(case, options=case.options | {"degree": 3})
    return [(cubic if seed else case).discover(case.noise, seed) for seed in range(n)]


@cache
def built_in(name):
    data = getattr(sa.datasets, name)()
    return Experiment(data.clean, data.x, data.t, data.terms)


def sticks(found):
    return [note for note in found.caveats if "sticks at" in note]


def stored(case, change, **others):
    return replace(case, spoil=lambda *args: change(white(*args)), **others)


def clipped_crests():
    return stored(built_in("kdv"), lambda u: u.clip(None, 0.7 * u.max()), noise=0.01)


CENSORED = {
    "saturated": (saturated_spots, "saturates"),
    "saturated and quiet": (lambda: replace(saturated_spots(), noise=0.005), "saturates"),
    "crests": (clipped_crests, "saturates"),
    "zeros": (tracer, "detection limit"),
    "half the limit": (lambda: stored(tracer(), lambda u: np.where(u < 0.1, 0.05, u)), "detection limit"),
    "clipped noise": (lambda: stored(tracer(), lambda u: u.clip(0)), "detection limit"),
    "runs": (lambda: replace(tracer(), clean=[tracer().clean, 0.2 + tracer().clean]), "detection limit"),
}


@pytest.mark.parametrize("name", CENSORED)
def test_censored_pixels_are_left_out_and_named(name):
    make, cause = CENSORED[name]
    case = make()
    results = trials(case)
    assert sum(found.terms["u_t"] == pytest.approx(case.terms["u_t"], rel=0.03) for found in results) >= 4
    assert all(len(sticks(found)) == 1 and cause in sticks(found)[0] for found in results)


def test_a_detection_limit_spoils_neither_the_noise_nor_the_intervals():
    case = replace(tracer(), options={"max_derivative": 2})
    results = trials(case, 12)
    assert np.median([found.noise[0] for found in results]) == pytest.approx(case.noise * case.clean.std(), rel=0.1)
    bounds = [(found.intervals()["u_t"][term], true) for found in results for term, true in case.terms["u_t"].items()]
    assert np.mean([low <= true <= high for (low, high), true in bounds]) >= 0.8


def test_a_limit_that_leaves_too_little_is_named():
    case = stored(tracer(), lambda u: np.where(u < 0.7, 0, u), options={"known": {"u_t": "-c*u_x + D*u_xx"}})
    assert all("may be wrong" in sticks(found)[0] for found in trials(replace(case, noise=0.1)))


def porous(noise=0.0, spoil=white):
    x, t = np.linspace(-5, 5, 128), np.linspace(1, 6, 80)
    u = np.maximum(1 - x[:, None] ** 2 / (4 * t ** (2 / 3)), 0) / t ** (1 / 3)
    return Experiment(u, x, t, {"u_t": {"(u^2)_xx": 1 / 3}}, noise, spoil)


counted = photons(200)


def flat_fielded(clean, share, rng):
    return counted(clean, share, rng) * rng.normal(1, 0.01, (len(clean), 1))


RESTING = {
    "compact support": porous,
    "compact support, proportional noise": lambda: porous(0.05, proportional),
    "compact support, counts": lambda: porous(spoil=photons(100)),
    "counts with a flat field": lambda: replace(tracer(), spoil=flat_fielded),
}


@pytest.mark.parametrize("name", RESTING)
def test_a_field_that_rests_at_zero_is_not_censored(name):
    case = RESTING[name]()
    results = trials(case)
    assert sum(case.truth_for(found) is not None for found in results) >= 4
    assert not any(map(sticks, results))


def digitised_with_gaps(clean, share, rng):
    return np.where(rng.random(clean.shape) < 0.2, np.nan, digitised(20)(clean, share, rng))


@pytest.mark.parametrize(
    ("spoil", "noise"),
    [(photons(10), 0), (digitised_with_gaps, 0), (digitised(30), 0.03)],
    ids=["counts", "steps", "dither"],
)
def test_tails_without_noise_bring_no_false_terms(spoil, noise):
    cases = [replace(case, spoil=spoil, noise=noise) for case in (tracer(), built_in("burgers"), built_in("kdv"))]
    results = [(case, found) for case in cases for found in trials(case, 3)]
    assert sum(found.terms["u_t"] == pytest.approx(case.terms["u_t"], rel=0.1) for case, found in results) >= 7
    assert not any(sticks(found) for _, found in results)


def test_counts_and_rounding_are_reported():
    case = replace(tracer(), spoil=photons(4))
    found, step = case.discover(0, 0), case.clean.max() / 4
    assert found.noise[0] == pytest.approx(np.sqrt(step * case.clean.mean()), rel=0.3)
    assert found.noise_model[0].rounding == pytest.approx(step)


def test_durations_are_counted_from_the_first_of_the_data():
    case = tracer()
    t = pd.to_timedelta(case.t, unit="s")
    found = sa.discover_pde(case.clean[:50], case.x[:50], t, degree=1, max_derivative=2)
    later = found.simulate(case.clean[:50, 50], t[50:], boundary="data")
    assert np.abs(later - case.clean[:50, 50:]).max() < 0.01


def test_a_switched_control_is_held():
    case = switched_heater()
    results = trials(case)
    assert all(found.held == (True,) for found in results)
    assert sum(found.terms["u_t"] == pytest.approx(case.terms["u_t"], rel=0.02) for found in results) >= 4


def test_a_held_control_is_simulated_as_held(tmp_path):
    case = switched_heater()
    found = case.discover(0, 0)
    assert not sticks(found)  # Though the whole first frame is at the least value
    found.save(tmp_path / "law.json")
    simulated = sa.load_equations(tmp_path / "law.json").simulate(case.clean[:, 0], case.t, **case.options)
    for each in simulated, replay_fields(found).simulated[0]:
        assert np.abs(np.mean(each - case.clean, axis=0)).max() < 0.002  # Half a step too early is off by 0.009


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("is_held", [False, True])
def test_the_data_decide_whether_a_control_without_jumps_is_held(order, is_held):
    x, t, fine = np.linspace(0, 2 * np.pi, 24), np.arange(120) / 10, (np.arange(120 * 50) + 0.5) / 500

    def push(time):
        return np.sin(2 * time) + np.cos(3.1 * time)

    u = push(np.repeat(t, 50) if is_held else fine)
    for _ in range(order):
        u = (np.cumsum(u) - u / 2) / 500
    u = np.outer(np.sin(x), np.interp(t, fine, u))
    options = {"controls": {"q": np.outer(np.sin(x), push(t))}, "order": order, "max_derivative": 2}
    case = Experiment(u, x, t, {"u_" + "t" * order: {"q": 1}}, 0.002, options=options)
    results = trials(case)
    assert sum(any(found.held) == is_held and case.truth_for(found) is not None for found in results) >= 4


def test_a_pile_that_leaves_no_pixel_gives_a_note():
    field = np.full((15, 7), 7.0)
    field[:2] = [[7, 1, 6, 7, 2, 4, 7], [0.5, 3, 7, 0.25, 0, 7, 5]]
    field[[2, 3, 14], [1, 1, 4]] = 0, 0.125, 0
    assert sa.discover_pde(field, 1.0, np.arange(1.0, 8)).caveats
