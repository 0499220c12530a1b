"""A state that is held, at a rim or by dry friction, gives the law that holds it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_dynamics_paths import assert_rates, noisy

import sparse_ard as sa
from sparse_ard.dynamics.model.calculus import derivative
from sparse_ard.dynamics.model.terms import function, variable
from sparse_ard.dynamics.model.variables import Variables
from sparse_ard.dynamics.solve.steps import Course, step_apart
from sparse_ard.dynamics.solve.tape import Program

T = np.linspace(0, 50, 100)
FILLING = np.minimum(10 - 10 * np.exp(-0.05 * T), 7)


def sliding(t):
    """The solution of x'' = -4 x - 0.5 sign(x') from 1.8. It sticks at -0.05 after seven swings."""
    swing = np.minimum(t // (np.pi / 2), 7)
    centre, top = 0.125 * (-1) ** swing, (1.8 - 0.25 * swing) * (-1) ** swing
    return np.where(swing == 7, top, centre + (top - centre) * np.cos(2 * t - swing * np.pi))


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("noise", [0.001, 0.015])
def test_a_level_stops_at_its_limit_from_any_start(side, noise):
    results = [sa.discover_ode(noisy(side * FILLING, noise, seed), T) for seed in range(4)]
    ends = np.array([found.simulate([side * 5.0], T[:30])[-1].item() for found in results])
    assert np.sum(np.abs(ends - side * 7) < 0.05) >= 3
    assert sum(f"x0 is held at {side * 7}" in str(e) or f"held at {side * 6.9}" in str(e) for e in results) >= 3


def test_all_that_a_result_does_holds_for_a_wall(tmp_path):
    found = sa.discover_ode(noisy(FILLING, 0.005, 0), T, names=["h"])
    low, high = found.intervals()["h'"]["max(h - m1, 0)"]
    assert low < high <= 0
    _, low, high = found.forecast([60.0])
    assert 6.9 < low.to_numpy().item() < high.to_numpy().item() < 7.1
    found.save(tmp_path / "tank.json")
    assert str(sa.load_equations(tmp_path / "tank.json")) == str(found)
    assert r"\max(h - " in found.to_latex()
    assert "Max(0, h(t) - " in str(found.to_sympy())
    assert found.refit(terms={"h'": list(found.terms["h'"])}).terms["h'"]["h"] == pytest.approx(-0.05, rel=0.03)


@pytest.mark.parametrize("law", ["a - b*x0 - 5*max(x0 - H, 0)", "a - b*x0 + 5*min(0, H - x0)"])
def test_a_wall_can_be_written_down(law):
    found = sa.discover_ode(noisy(FILLING, 0.005, 0), T, known={"x0'": law})
    assert found.parameters == pytest.approx({"a": 0.5, "b": 0.05, "H": 6.97}, rel=0.02)


def test_a_level_that_only_settles_has_no_wall():
    results = [sa.discover_ode(noisy(7 - 7 * np.exp(-0.2 * T), 0.02, seed), T) for seed in range(8)]
    assert_rates(results, {"x0'": {"1": 1.4, "x0": -0.2}})


def test_a_block_that_sticks():
    t = np.arange(0, 22, 0.1)
    results = [sa.discover_ode(noisy(sliding(t), 0.015, seed), t) for seed in range(3)]
    assert_rates(results, {"x0''": {"x0": -4, "sign(x0')": -0.5}}, exact=0.6, covered=0.6)
    assert sum(not found.caveats for found in results) >= 2
    for table in results[0].forecast([30.0]):
        assert table["x0"].item() == pytest.approx(-0.05, abs=0.01)


@pytest.mark.parametrize("start", [(1.0, 0.4), (0.05, 0.1)], ids=["turns back", "sticks"])
def test_sensitivities_hold_across_the_zero_of_a_sign(start):
    x, v = variable(0), derivative(variable(0), (0,))
    tape = Program(Variables(("x",), order=2), [v, x, function("sign", v)], [0, 1, 1]).tape
    course = Course(np.zeros(3), np.full(3, 0.5), np.empty((3, 0, 4)), np.zeros(3, int))
    starts = start + 1e-5 * np.eye(3, 2, -1)
    steps = step_apart(tape._replace(coef=np.array([1, -4, -0.5])), course, starts, np.full(2, 1e-10))
    assert_allclose(steps.A[0], (steps.end[1:] - steps.end[0]).T / 1e-5, atol=2e-3)
