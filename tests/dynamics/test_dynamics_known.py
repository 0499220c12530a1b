"""The text in which users say what they know."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparse_ard.dynamics.io.known import read_known
from sparse_ard.dynamics.io.parser import parse
from sparse_ard.dynamics.model.field_libraries import pointwise_pde_library, weak_pde_library
from sparse_ard.dynamics.model.libraries import ode_library
from sparse_ard.dynamics.model.terms import variable
from sparse_ard.dynamics.model.values import evaluate
from sparse_ard.dynamics.model.variables import Variables

ODE = Variables(("x", "prey"), controls=("u",))
PDE = Variables(("u", "v"), axes=("x", "y"))
NAMES = ["x", "x y", "x*y", "T (°C)", "a/b", "log(dose)", "1", "x'", "`", "-dp", "sin", "t", "pi", "θ", "x_x", "$"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True).map(tuple))
def test_every_name_in_a_library_is_read_back(names):
    field = Variables(names, axes=("x",))
    for library in [
        ode_library(Variables(names, ("force",), order=2), 2, ["sin", "sqrt"]),
        ode_library(Variables(names, ("force",), lags=2), 1),
        weak_pde_library(field, 2, 2),
        pointwise_pde_library(field, 1, 1),
    ]:
        variables = library.variables
        assert [parse(name, variables)[0] for name in library.names] == list(library.terms)
        assert read_known(variables, dict.fromkeys(variables.targets, "0")).variables == variables


@pytest.mark.parametrize(
    "text", ["-x**2", "2**-x", "2**x**2", "1/2/x", "x - -x + +3", "1e-1*x/2*x", "(x + 1)**-2*.5", "x*(1 - x/3)**2/x"]
)
def test_arithmetic_is_pythons(text):
    formulas = read_known(ODE, {"x'": text}).sides[0].formulas
    value = sum(evaluate(coef * term, {variable(0): 1.3}) for term, coef in formulas.items())
    assert value == pytest.approx(eval(text, {"x": 1.3}))


@pytest.mark.parametrize(
    ("variables", "known", "expected"),
    [
        (ODE, "dx/dt = 2.5 prey*x − k*(x - c)", {"1": "c*k", "x": "-k", "x*prey": "2.5"}),
        (ODE, {"x'": "V*x/(x + K) + g*u(t - tau) + sin(w*t)"}, {"u(t - tau)": "g", "x/(K + x)": "V", "sin(w*t)": "1"}),
        (ODE, {"x''": "-c*|x'|*x' - x/m"}, {"x": "-1/m", "x'*abs(x')": "-c"}),
        (PDE, {"u_t": "D*(u_xx + u_x/x) - (u^2/2)_y"}, {"u*u_y": "-1", "u_xx": "D", "u_x/x": "D"}),
        (
            Variables(("u",), axes=("x",), is_complex=True),
            {"u_t": "0.5j*u_xx + 1j*|u|^2*u"},
            {"u_xx": "0.5j", "|u|^2*u": "1j"},
        ),
        (Variables(("x",), lags=1), {"x[n+1]": "1 - a*x^2 + b*x[n - 1]"}, {"1": "1", "x[n-1]": "b", "x[n]^2": "-a"}),
    ],
)
def test_pieces(variables, known, expected):
    read = read_known(variables, known)
    name = read.variables.name
    assert {name(term): name(coef) for term, coef in read.sides[0].formulas.items()} == expected
    assert read.variables.lags == 2 * variables.lags


def test_hidden_states_come_before_controls_and_equations_left_out_are_open():
    read = read_known(
        ODE, {"gut'": "u - k*gut"}, {"k": (0, None), ("x'", "-x"): (0, 2)}, "k", {"gut": [1, 2]}, n_runs=2
    )
    assert (read.variables.names, read.variables.hidden) == (("x", "prey", "gut"), ("gut",))
    assert [side.is_open for side in read.sides] == [True, True, False]
    assert set(read.sides[2].formulas) == {variable(2), variable(3)}
    assert (read.bounds, read.term_bounds) == ({"k": (0, math.inf)}, {(0, variable(0)): (-2, 0)})
    assert (read.per_run, read.start) == (("k",), {variable(2): (1, 2)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*x +", "character 6: a number or a name is missing at the end"),
        ("a x", "character 3: an operator such as . is missing before 'x'"),
        ("a*x)", "never opened"),
        ("k(1 - x)", "'k' is not among the functions"),
        ("x(1 - x)", "to multiply"),
        ("np.sin(x)", "'np' is not among the functions"),
        ("x.__class__", "character 2"),
        ("a*pray", "did you mean 'prey'"),
        ("sin*x", "needs brackets"),
        ("x'", "second order"),
        ("y'", "not among the variables"),
        ("x(t - 1)", "only a control"),
        ("u(t + 1)", "into the past"),
        ("2*(x + ...)", "whole right-hand side"),
        ("x/0", "division by zero"),
        ("9^9^9^9", "overflow"),
        ("2j*x", "complex field"),
        ("(1 + x)^1000", "exponent 1000"),
        ("(a + x + prey + u + t)^30", "more than 500 terms"),
        ("(" * 2000 + "x", "nested"),
        ("-" * 2000 + "x", "nested"),
        ("x+" * 6000, "limit is 10,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_pointed_at(text, message):
    with pytest.raises(ValueError, match=message):
        read_known(ODE, {"x'": text})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"known": {"x": "1"}}, "Write it like x'"),
        ({"known": {"x'": np.sin}}, "as text"),
        ({"known": {"X'": "1"}}, "Did you mean 'x'"),
        ({"known": {"u'": "1"}}, "is a control"),
        ({"known": {"x'": "1", "prey''": "1"}}, "mixes"),
        ({"known": {"x'": "1", "dx/dt": "2"}}, "two equations"),
        ({"known": {"y'": "-y"}, "variables": Variables(("x0",))}, "names="),
        ({"order": 2}, "Leave order out"),
        ({"bounds": {"K": (0, 1)}}, r"not among the parameters of known, \['k'\]"),
        ({"bounds": {"k": (1, 0)}}, "in that order"),
        ({"bounds": {("x'", "x"): (0, 1)}}, "not a term that is searched for"),
        ({"bounds": {("prey'", "y"): (0, 0)}}, "one term in the variables"),
        ({"per_run": ["x"]}, "per_run names 'x'"),
        ({"start": {"y": 1}}, "start must be a dict"),
        ({"start": {"x": [1, 2]}}, "each of the 1 runs"),
    ],
)
def test_arguments_that_do_not_fit_together(arguments, message):
    with pytest.raises(ValueError, match=message):
        read_known(**{"variables": ODE, "known": {"x'": "-k*x"}} | arguments)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"xuvk()|^*/+-' 02,[]`\n", "_x", "_t", "sin(", "...", "(t-", "[n-1]"]), max_size=9))
def test_any_text_is_read_or_refused(pieces):
    for variables in [ODE, PDE, Variables(("x",), lags=1)]:
        try:
            read = read_known(variables, {variables.targets[0]: "".join(pieces)})
        except ValueError as refusal:
            assert "known[" in str(refusal)  # noqa: PT017
        else:
            assert all(parse(variables.name(term), variables)[0] == term for term in read.sides[0].formulas)
