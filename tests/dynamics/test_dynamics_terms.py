import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sparse_ard.dynamics.io.parser import parse
from sparse_ard.dynamics.model.calculus import derivative, flux_of, slope
from sparse_ard.dynamics.model.field_libraries import pointwise_pde_library, weak_pde_library
from sparse_ard.dynamics.model.libraries import ode_library
from sparse_ard.dynamics.model.terms import FUNCTIONS, TIME, delayed, function, number, own, parameter, variable
from sparse_ard.dynamics.model.values import Evaluator, evaluate
from sparse_ard.dynamics.model.variables import Variables
from sparse_ard.dynamics.solve.spectral import FourierGrid

TRICKY = ["x", "y", "x*y", "x^2", "1", "x'", "x''", "sin(x)", "x_x", "x_t", "`x*y`", "`", "(x", "y)", "y)_x", "(x)_x"]


X, Y, K = variable(0), variable(1), parameter("K")
AT = {X: np.array([0.7, 1.9]), Y: np.array([1.3, 0.4]), K: 0.6, TIME: 1.1}
# Each of these keeps a positive value positive, so that every tree of them is defined.
OPERATIONS = [
    lambda a, b, f: a + b,
    lambda a, b, f: a * b,
    lambda a, b, f: a / b,
    lambda a, b, f: a ** f("tanh", b),
    lambda a, b, f: a**-2 * f("sqrt", b),
    lambda a, b, f: 2 - f("sin", a - b) * f("cos", 2 * b),
    lambda a, b, f: f("exp", -f("logistic", a)) * f("log", 2 + b),
    lambda a, b, f: f("abs", -a) + 2 + f("tan", f("tanh", b)) * f("sign", -a),
]
RECIPES = st.recursive(
    st.sampled_from([*AT, number(1.5)]), lambda part: st.tuples(st.sampled_from(OPERATIONS), part, part), max_leaves=6
)


def cooked(recipe, leaf=lambda term: term, f=function):
    return recipe[0](*(cooked(each, leaf, f) for each in recipe[1:]), f) if isinstance(recipe, tuple) else leaf(recipe)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(RECIPES)
def test_a_tree_has_the_value_and_slopes_of_plain_arithmetic_and_its_name_reads_back(recipe):
    def plain(values):
        return cooked(recipe, lambda leaf: values.get(leaf, leaf.value), lambda name, of: FUNCTIONS[name](of))

    term, variables = cooked(recipe), Variables(("x", "y"))
    assert_allclose(evaluate(term, dict(AT)), plain(AT), rtol=1e-10)
    assert_allclose(evaluate(parse(variables.name(term), variables)[0], dict(AT)), plain(AT), rtol=1e-9)
    assert pickle.loads(pickle.dumps(term)) == term
    for leaf in AT:
        rise = plain(AT | {leaf: AT[leaf] + 1e-6}) - plain(AT | {leaf: AT[leaf] - 1e-6})
        assert_allclose(evaluate(slope(term, leaf), dict(AT)), rise / 2e-6, rtol=1e-5, atol=1e-6)


def test_slopes_of_complex_delayed_and_own_terms():
    cubic, u = function("modulus", X) ** 2 * X, 1 + 2j
    assert evaluate(slope(cubic, X), {X: u}) == pytest.approx(2 * abs(u) ** 2)
    assert evaluate(slope(cubic, function("conj", X)), {X: u}) == pytest.approx(u**2)
    assert slope(delayed(Y, 2 * K), K) == -2 * delayed(derivative(Y, (0,)), 2 * K)
    assert_allclose(
        evaluate(slope(own("f", lambda v: v[:, 0] * v[:, 1] ** 3, [X, Y]), Y), dict(AT)), 3 * AT[X] * AT[Y] ** 2
    )


def test_spelling():
    assert ode_library(Variables(("y", "x")), 3).names[6:8] == ["y^3", "y^2*x"]
    names = weak_pde_library(Variables(("u", "v"), axes=("x", "y")), 3, 2).names
    assert {"u_xy", "u^2*u_x", "v*v_y", "(u^2)_xx", "(u*v)_x"} <= set(names)
    assert "(u^2)_x" not in names


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(TRICKY), min_size=1, max_size=4, unique=True))
def test_no_name_is_confused_with_a_term(names):
    field = Variables(tuple(names), axes=("x",))
    for library in [ode_library(Variables(tuple(names), order=2), 2, ["sin"]), weak_pde_library(field, 2, 2)]:
        spelled = library.names + library.variables.targets
        assert len(set(spelled)) == len(spelled)


@pytest.mark.parametrize("build", [weak_pde_library, pointwise_pde_library])
def test_a_flux_equals_its_term(build):
    grid = FourierGrid([16, 16], [2 * np.pi] * 2)
    x, y = np.meshgrid(*[np.arange(16) * np.pi / 8] * 2, indexing="ij")

    def differentiate(values, axes):
        return grid.values(grid.symbol(axes) * grid.modes(values))

    evaluator = Evaluator([np.sin(x + y), np.cos(x) + np.sin(y)], differentiate)
    terms = build(Variables(("u", "v"), axes=("x", "y")), 3, 2).terms
    assert all(flux_of(term) for term in terms) == (build is weak_pde_library)
    for term in (term for term in terms if flux_of(term)):
        inner = evaluator.column(flux_of(term).inner).reshape(16, 16)
        expected = flux_of(term).scale * differentiate(inner, flux_of(term).derivative)
        assert_allclose(evaluator.column(term), expected.ravel(), atol=1e-10)


@pytest.mark.parametrize(
    ("build", "axes"), [(ode_library, ""), (weak_pde_library, "xyz"), (pointwise_pde_library, "x")]
)
def test_a_huge_library_is_refused_before_it_is_built(build, axes):
    variables = Variables(tuple(f"s{i}" for i in range(60)), axes=tuple(axes))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"library of [\d,]{15,} terms.*20,000.*degree=[12]"):
            build(variables, degree=12)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"degree": -1}, "degree"),
        ({"functions": ["sine"]}, "functions must be names"),
        ({"extra_terms": [np.sin]}, "extra_terms must be a dict"),
        ({"extra_terms": {"x*y": np.sin}}, "Rename"),
        ({"extra_terms": {"f": lambda x, y: x}}, "column per variable"),
        ({"extra_terms": {"f": np.sin}}, r"returned \(5, 2\)"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Evaluator([np.ones(5)] * 2).matrix(ode_library(Variables(("x", "y")), **arguments).terms)
