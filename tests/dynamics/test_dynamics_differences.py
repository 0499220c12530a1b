import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose, assert_array_equal

import sparse_ard as sa
from sparse_ard.dynamics.forms.pointwise import pointwise_ode_system, pointwise_pde_system
from sparse_ard.dynamics.model.field_libraries import pointwise_pde_library
from sparse_ard.dynamics.model.libraries import ode_library
from sparse_ard.dynamics.model.variables import Variables


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 6), st.sampled_from([2, 4, 6]), st.booleans(), st.floats(-6, 6), st.integers(0, 99))
def test_exact_for_polynomials_in_any_units(order, accuracy, even, log_unit, seed):
    rng, unit = np.random.default_rng(seed), 10**log_unit
    x = np.linspace(-1, 1, 20) + (0 if even else rng.uniform(-0.03, 0.03, 20))
    polynomial = Polynomial(rng.standard_normal(order + accuracy))
    expected = polynomial.deriv(order)(x)
    found = sa.finite_diff(polynomial(x), x * unit, order, accuracy) * unit**order
    assert_allclose(found, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize(("order", "accuracy"), [(1, 6), (4, 4), (6, 2)])
def test_the_edges_have_the_nominal_accuracy(order, accuracy):
    def error(step):
        x = step * np.arange(-20, 1)
        return abs(sa.finite_diff(np.exp(x), step, order, accuracy)[-1] - 1)

    assert np.log2(error(0.08) / error(0.04)) == pytest.approx(accuracy, abs=0.3)


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_and_memory_order(axis, even):
    rng = np.random.default_rng(0)
    u = np.asfortranarray(rng.integers(-99, 99, (12, 13, 14)))
    u.flags.writeable = False
    spacing = 0.5 if even else np.cumsum(rng.uniform(1, 2, u.shape[axis]))
    by_lines = np.apply_along_axis(lambda line: sa.finite_diff(line.astype(float), spacing, 2), axis, u)
    assert_allclose(sa.finite_diff(u, spacing, 2, axis=axis), by_lines, atol=1e-9)


@pytest.mark.parametrize(("n", "warp"), [(2_200_000, 1.0), (5000, 1.2)])
def test_long_series_have_no_seams_between_blocks(n, warp):
    x = np.linspace(1, 9, n) ** warp
    assert_allclose(sa.finite_diff(np.sin(x), x), np.cos(x), atol=1e-7)


def test_complex_values_falling_coordinates_and_gaps():
    x = np.linspace(3, 0, 80)
    assert_allclose(sa.finite_diff(np.exp(1j * x), x), 1j * np.exp(1j * x), atol=1e-8)
    spoiled = np.isnan(sa.finite_diff(np.where(np.arange(80) == 40, np.nan, x), x))
    assert_array_equal(np.flatnonzero(spoiled), np.arange(37, 44))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"u": np.ones(8)}, "8 samples.*needs 9"),
        ({"accuracy": 3}, "accuracy must be even"),
        ({"order": 1.5}, "order must be a whole number"),
        ({"order": 10**9}, "order must be a whole number from 0 to 62"),
        ({"axis": 2}, "axis"),
        ({"spacing": 0}, "nonzero"),
        ({"spacing": np.arange(19)}, "20 coordinates"),
        ({"spacing": np.arange(20) // 2}, "repeated"),
        ({"u": ["a"] * 20}, "u must be an array of real numbers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sa.finite_diff(**{"u": np.ones(20), "spacing": 1.0} | arguments)


def test_the_pointwise_system_is_the_papers(reference):
    library, u = pointwise_pde_library(Variables(("u",), axes=("x",)), 3, 3), reference["pde_u"]
    arguments = library, [u], [0.2 * np.arange(24)], 0.05 * np.arange(16)
    system = pointwise_pde_system(*arguments)
    assert_allclose(system.targets[:, 0], reference["pde_target"], rtol=1e-8, atol=1e-8)
    assert_allclose(system.matrix, reference["pde_library"], rtol=1e-8, atol=1e-8)

    interior = pointwise_pde_system(*arguments, edges=False)
    assert_array_equal(interior.matrix.reshape(16, 16, -1), system.matrix.reshape(16, 24, -1)[:, 4:-4])

    some = pointwise_pde_system(*arguments, n_rows=50)
    rows = [np.flatnonzero(system.targets[:, 0] == target)[0] for target in some.targets[:, 0]]
    assert len(set(rows)) == 50
    assert_array_equal(some.matrix, system.matrix[rows])


def test_large_integer_states_do_not_overflow():
    states = 10_000 + np.arange(20)[:, None]
    system = pointwise_ode_system(ode_library(Variables(("x",)), 5), [states], [np.arange(20.0)])
    assert system.matrix[0, -1] == pytest.approx(1e20)
