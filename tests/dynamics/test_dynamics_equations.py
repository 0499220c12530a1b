import itertools
import json
import pickle
from dataclasses import FrozenInstanceError, replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sparse_ard as sa
from sparse_ard.dynamics.io import storage
from sparse_ard.dynamics.model.calculus import derivative
from sparse_ard.dynamics.model.field_libraries import weak_pde_library
from sparse_ard.dynamics.model.libraries import ode_library
from sparse_ard.dynamics.model.record import Equation, Model, Noise, Parameter, Training, Unseen
from sparse_ard.dynamics.model.terms import (
    ONE,
    TIME,
    Profile,
    Term,
    coordinate,
    delayed,
    function,
    lagged,
    number,
    parameter,
    profile,
    variable,
)
from sparse_ard.dynamics.model.variables import Variables
from sparse_ard.dynamics.solve.replay import replay

AWKWARD = ("a<b>", "$x$", "x*y", "E", "lambda", "=1+1")
VERSION_1 = Path(__file__).parent / "equations_version_1.json"
VERSION_2 = Path(__file__).parent / "equations_version_2"


def gap(v):
    return v[:, 0] - v[:, -1]


def random_equations(names=("x", "y"), seed=0, field=False):
    rng = np.random.default_rng(seed)
    if field:
        library = weak_pde_library(Variables(tuple(names), axes=("x", "y")), 2, 2)
    else:
        library = ode_library(Variables(tuple(names), ("push",), order=2), 2, ["sin"], {"the gap": gap})

    def model(size):
        terms = tuple(library.terms[j] for j in rng.choice(len(library), size, replace=False))
        root = rng.normal(size=(size, size)) / 100
        return Model(terms, rng.normal(size=size), root @ root.T, rng.uniform() / (1 + size), rng.uniform(), 12.0)

    equations = tuple(
        Equation(model(3), tuple(map(model, range(5))), dict.fromkeys(library.terms[:3], 0.25), ("A doubt.",))
        for _ in names
    )
    grid = (np.arange(8.0), rng.uniform(size=4).cumsum()) if field else ()
    options = {"degree": 2, "functions": ("sin",), "regressor": object()}
    return sa.Equations(library.variables, equations, grid, ("A note.",), options, (0.1,) * len(names), "frame")


def absorption():
    """A result with every part that an ODE can have."""
    blood, gut, dose = map(variable, range(3))
    k, K, tau = map(parameter, ["k", "K", "tau"])
    rate = {"k": Parameter(1.5, 0.1, ((1.0, 0.125), (2.0, 0.25)))}
    terms, cov = (gut, blood / (K + blood)), np.diag([0.01, 0.04])
    best = Model(terms, np.array([1.5, -2.0]), cov, 0.02, 0.75, 40.0, rate | {"K": Parameter(0.5, 0.05)}, {gut: k})
    rival = Model((gut, blood), np.array([1.5, -1.0]), cov, 0.03, 0.25, None, rate, {gut: k})
    formulas = {gut: -k, delayed(dose, tau): ONE, function("sin", 2 * TIME): number(0.25)}
    given = Model(tuple(formulas), np.array([-1.5, 1, 0.25]), np.diag([0.01, 0, 0]), formulas=formulas)
    equations = (
        Equation(best, (best, rival), {terms[1]: 0.75, blood: 0.25}, ("A doubt.",), {blood**2: Unseen(0.5, 0.25)}),
        Equation(replace(given, parameters=rate | {"tau": Parameter(0.75, np.inf)})),
    )
    options = {"known": {"gut'": "-k*gut + dose(t - tau) + 0.25*sin(2*t)", "blood'": "k*gut + ..."}, "per_run": ("k",)}
    options |= {"bounds": {"k": (0, np.inf), ("blood'", "1"): (None, 0)}, "start": {"gut": (1, 2)}}
    noises = (Noise(0.01, 0.05, 2.0, 0.125, 0.25, 3), Noise())
    variables = Variables(("blood", "gut"), ("dose",), hidden=("gut",))
    return sa.Equations(variables, equations, options=options, noise=(0.1,), noise_model=noises, held=(True,))


def henon():
    x = variable(0)
    return sa.Equations(Variables(("x",), lags=2), (Equation(Model.exact({ONE: 1, x**2: -1.4, lagged(x, 1): 0.3})),))


def wave_packet():
    u, r = variable(0), coordinate(0)
    well = profile("V", 0, Profile((1.0, 2.0, 3.0, 4.0), (1.0, 4.0, 9.0, 16.0), (0.5,) * 4))
    terms = (derivative(u, (0,)) / r, function("modulus", u) ** 2 * u, well * u)
    model = Model(terms, np.array([0.5j, 1 - 2j, 1]), np.diag([0.01, 0.04, 0, 0.09, 0.16, 0]), 0.1, 1.0)
    variables, grid = Variables(("u",), axes=("r",), is_complex=True), (np.linspace(1, 4, 13),)
    return sa.Equations(variables, (Equation(model),), grid, layout="dataarray", dims=("time", "r"), time_dim="time")


EXAMPLES = {"absorption": absorption, "henon": henon, "wave_packet": wave_packet}


def everything(found):
    rivals = [(rival.terms, rival.error) for rival in found.alternatives(100)]
    shown = repr(found), repr(found.summary()), found.to_latex()
    shown += repr(found.profiles()), found.variables, found.noise_model, found.held, found.dims, found.parameters
    return found.terms, found.intervals(), found.inclusion_prob, rivals, shown, [list(x) for x in found.grid]


def test_text_and_intervals():
    model = Model((Term(), variable(0) ** 2), np.array([-1.5, -2e-7]), np.diag([0.01, 0.0]), dof=5)
    found = sa.Equations(Variables(("x", "y")), (Equation(model, notes=("Beware.",)), Equation(Model.exact({}))))
    assert str(found) == "x' = -1.5 - 2e-07 x^2\ny' = 0\nBeware."
    assert r"2 \times 10^{-7}" in found.to_latex()
    assert "Beware." in found._repr_latex_()
    assert_allclose(found.intervals(0.95)["x'"]["1"], (-1.75706, -1.24294), atol=1e-5)
    assert found.summary().loc[("x'", "1"), "std"] == 0.1
    with pytest.raises(ValueError, match="level"):
        found.intervals(95)
    with pytest.raises(FrozenInstanceError):
        found.notes = ()


def test_parameters_print_as_numbers_and_key_terms_as_symbols():
    found = absorption()
    assert str(found).splitlines()[:3] == [
        "blood' = 1.5 gut - 2 blood/(0.5 + blood)",
        "gut' = -1.5 gut + 1 dose(t - 0.75) + 0.25 sin(2*t)",
        "with k = 1.5 (mean of 2 runs), tau = 0.75 (not determined)",
    ]
    assert found.terms["blood'"] == {"gut": 1.5, "blood/(K + blood)": -2}
    assert found.parameters == {"k": [1, 2], "K": 0.5, "tau": 0.75}
    assert found.in_run(1).terms["gut'"]["gut"] == -2
    assert found.in_run(1).summary().loc[("gut'", "gut"), "std"] == 0.25
    assert r"\frac{{\text{blood}}}{0.5 + {\text{blood}}}" in found.to_latex()
    assert found.to_sympy()[1].rhs.has(sympy.Function("dose")(sympy.Symbol("t") - 0.75))
    assert str(henon()) == "x[n+1] = 1 - 1.4 x[n]^2 + 0.3 x[n-1]"
    assert str(henon().to_sympy()[0]) == "Eq(x(n + 1), -1.4*x(n)**2 + 0.3*x(n - 1) + 1.0)"
    assert str(wave_packet()) == "u_t = 0.5j u_r/r + (1-2j) |u|^2*u + 1 V(r)*u"


def test_intervals_average_over_the_alternatives():
    found, rng = absorption(), np.random.default_rng(0)
    draws = np.where(rng.random(400_000) < 0.75, -2 + 0.2 * rng.standard_t(40, 400_000), 0)
    for level in (0.95, 0.4):
        expected = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
        assert_allclose(found.intervals(level)["blood'"]["blood/(K + blood)"], expected, atol=0.005)
    assert found.intervals()["gut'"]["dose(t - tau)"] == (1, 1)
    assert found.parameter_intervals()["tau"] == (-np.inf, np.inf)
    assert_allclose(found.parameter_intervals()["K"], (0.409, 0.612), atol=1e-3)  # By its log, and without the rival
    assert_allclose(found.alternatives()[1].intervals()["blood'"]["blood"], (-1.392, -0.608), atol=1e-3)
    assert_allclose(wave_packet().intervals()["u_t"]["u_r/r"], (-0.196 - 0.088j, 0.196 + 1.088j), atol=1e-3)


def test_the_summary_says_what_could_hide_and_what_the_noise_is():
    summary = absorption().summary()
    assert list(summary.loc["parameter"].index) == ["k[0]", "k[1]", "K", "tau"]
    for words in ["blood (0.25)", "blood^2 (up to 0.5)", "5 % of the value", "time of 2", "3 wild", "blood 0.12"]:
        assert words in str(summary)


def test_rates():
    found, t = absorption(), np.arange(4.0)
    table = pd.DataFrame({"gut": 1.0, "blood": t / 2}, index=list("abcd"))
    rates = found.rates(table, t, controls=t + 1)
    assert list(rates.index) == list("abcd")
    assert_allclose(rates, np.c_[1.5 - 2 * t / (1 + t), -1.5 + np.maximum(t, 1) + 0.25 * np.sin(2 * t)])
    assert_allclose(found.rates([0.5, 1], 2, controls=np.square), [0.5, -1.5 + 1.25**2 + 0.25 * np.sin(4)])
    with pytest.raises(ValueError, match="t is missing"):
        found.rates([0.5, 1], controls=[1])
    assert_allclose(henon().rates([1.0, 2.0, 0.0]), [np.nan, 1 - 5.6 + 0.3, 1.6])
    assert sa.datasets.pendulum().equations.rates({"theta": 0, "theta'": 2}) == pytest.approx([-0.3])
    r = wave_packet().grid[0]
    assert_allclose(wave_packet().rates(1j * r**2), -1 + (2 + 1j) * r**6 + 1j * r**4)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_kind_of_result_is_saved_whole_and_version_2_files_open_for_ever(name, tmp_path):
    found = EXAMPLES[name]()
    found.save(tmp_path / "saved.json")
    for loaded in map(sa.load_equations, [tmp_path / "saved.json", VERSION_2 / f"{name}.json"]):
        assert everything(loaded) == everything(found)
        assert (loaded.options, loaded.to_sympy()) == (found.options, found.to_sympy())
        assert [model.formulas for model in loaded.models] == [model.formulas for model in found.models]


def test_equations_with_no_terms_do_everything(tmp_path):
    found = sa.Equations(Variables(("x",)), (Equation(Model.exact({})),))
    found.save(tmp_path / "empty.json")
    assert everything(sa.load_equations(tmp_path / "empty.json")) == everything(found)
    assert found.summary().empty
    assert found.to_sympy()[0].rhs == 0


def test_names_stay_text():
    found = random_equations(AWKWARD)
    assert all(name in str(found) for name in AWKWARD)
    assert "<b>'" not in found.summary()._repr_html_() + found.front()._repr_html_()
    assert "$" not in found.to_latex().replace(r"\$", "")
    assert r"\text{lambda}" in found.to_latex()
    assert [equation.lhs.expr.func.name for equation in found.to_sympy()] == list(AWKWARD)


def test_sympy_agrees_with_a_known_solution():
    (equation,), (x, t) = sa.datasets.kdv(t=[0]).equations.to_sympy(), sympy.symbols("x t")
    residual = (equation.lhs - equation.rhs).subs(sympy.Function("u")(x, t), 2 / sympy.cosh(x - 4 * t) ** 2).doit()
    assert abs(residual.subs({x: 0.3, t: 0.2})) < 1e-12


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_the_best_of_every_combination(seed):
    found = random_equations(("x", "y", "z"), seed)
    systems = list(itertools.product(*(equation.ranked for equation in found.equations)))
    front = found.front()
    assert found in front
    assert [rival.size for rival in front] == sorted({rival.size for rival in front})
    for rival in (rival for rival in front if rival is not found):
        same_size = [models for models in systems if sum(len(model.terms) for model in models) == rival.size]
        least = min(np.mean([model.error**2 for model in models]) for models in same_size)
        assert rival.error == pytest.approx(np.sqrt(least))
        assert "alternative" in str(rival)


def test_alternatives_are_ranked_by_probability():
    found = random_equations()
    rivals = found.alternatives(5)
    assert rivals[0] is found
    assert len(rivals) == 5
    assert rivals.summary()["probability"][1:].is_monotonic_decreasing


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.text(min_size=1), min_size=1, max_size=3, unique=True), st.integers(0, 999), st.booleans())
def test_saving_loses_nothing(tmp_path_factory, names, seed, field):
    found, path = random_equations(names, seed, field), tmp_path_factory.getbasetemp() / "saved.json"
    found.save(path)
    loaded = sa.load_equations(path)
    assert everything(loaded) == everything(found) == everything(pickle.loads(pickle.dumps(found)))
    assert loaded.options == {"degree": 2, "functions": ("sin",)}


def test_unknown_errors_survive_as_strict_json(tmp_path):
    model = Model((Term(),), np.ones(1), np.full((1, 1), np.inf), np.nan)
    sa.Equations(Variables(("x",)), (Equation(model),)).save(tmp_path / "saved.json")
    json.loads((tmp_path / "saved.json").read_text(), parse_constant=pytest.fail)
    assert sa.load_equations(tmp_path / "saved.json").intervals() == {"x'": {"1": (-np.inf, np.inf)}}


def test_version_1_files_open_for_ever():
    found = sa.load_equations(VERSION_1, extra_terms={"drag": lambda v: v[:, 1] * np.abs(v[:, 1])})
    assert found.terms == {"theta''": {"sin(theta)": -9.75, "theta'": -0.125, "torque": 0.5, "drag": -0.0625}}
    assert found.alternatives()[1].terms == {"theta''": {"theta": -8.5}}
    assert found.caveats == ("A note on one equation.", "A note on them all.")
    assert found.simulate([1, 0], [0, 0.01], controls=[0, 0])[1] == pytest.approx(1 - 9.75 * np.sin(1) / 2e4, abs=1e-6)
    with pytest.raises(ValueError, match="'drag'.*extra_terms"):
        sa.load_equations(VERSION_1).simulate([1, 0], [0, 1], controls=[0, 0])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-40], "not valid JSON"),
        (lambda data: b"", "not valid JSON"),
        (lambda data: b"[" * 100_000, "not valid JSON"),
        (pickle.dumps, "not valid JSON"),
        (lambda data: b"[1, 2]", "not a file of equations"),
        (lambda data: data.replace(b'"version": 1', b'"version": 3'), "newer.*Upgrade"),
        (lambda data: data.replace(b"-9.75", b"-9.76"), "changed since it was saved"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    (tmp_path / "bad.json").write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(ValueError, match=message):
        sa.load_equations(tmp_path / "bad.json")


def places(node):
    for key, item in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(item)


WRONG = [None, -1, 10**9, "__import__('os')", [], {}]


@pytest.mark.parametrize(
    ("file", "wrong"), [*itertools.product([VERSION_1], WRONG), (VERSION_2 / "absorption.json", -1)]
)
def test_any_wrong_value_under_a_right_checksum_is_refused_or_harmless(tmp_path, file, wrong):
    content, path, refused = json.loads(file.read_text()), tmp_path / "bad.json", 0
    del content["checksum"]
    for node, key in list(places(content)):
        right, node[key] = node[key], wrong
        path.write_text(json.dumps(content | {"checksum": storage.checksum(content)}))
        node[key] = right
        try:
            found = sa.load_equations(path)
        except ValueError:
            refused += 1
        else:
            assert found.intervals().keys() == found.terms.keys()
            assert str(found)
    assert refused > 30


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(self, text, encoding):
        self.write_bytes(text[:10].encode())
        raise OSError("No space left")

    (path := tmp_path / "saved.json").write_text("old")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        random_equations().save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def with_data(data, values):
    return replace(data.equations, data=Training(tuple(values), (data.t,), (data.equations.grid,)))


def test_a_replay_finds_the_start_despite_noise_gaps_and_controls():
    data = sa.datasets.van_der_pol(noise=0.1, mu=-0.3, drive=0.5, t=np.linspace(0, 15, 301))
    table = np.c_[data.x, data.controls]
    table[:3], table[10:15, 0], table[100, 2] = np.nan, np.nan, np.nan
    run = replay(with_data(data, [table]))
    assert run.simulated_times[0] == data.t[3]
    assert np.std(run.simulated[np.isin(run.simulated_times, data.t)] - data.clean[3:]) < 0.1 * data.clean.std()


def test_plots_draw_the_data_and_say_why_a_simulation_is_missing():
    t = np.linspace(0, 2, 30)
    runaway = Equation(Model.exact({variable(0) ** 2: 1e6}))
    found = sa.Equations(Variables(("$x_$",)), (runaway,), data=Training((1 + t[:, None],), (t,)))
    (ax,) = found.plot().flat
    ax.figure.canvas.draw()
    assert_array_equal(ax.lines[0].get_ydata(), 1 + t)
    assert "blows up" in ax.get_xlabel()

    spirals = sa.datasets.reaction_diffusion(n_points=16, t=t)
    data_panel, simulated_panel, *_ = with_data(spirals, spirals.u.values()).plot()[1]
    assert_allclose(simulated_panel.collections[0].get_array(), data_panel.collections[0].get_array(), atol=1e-3)

    assert list(sa.plot.front(random_equations()).lines[0].get_xdata()) == [r.size for r in random_equations().front()]
    with pytest.raises(ValueError, match="no training data"):
        sa.load_equations(VERSION_1).plot()
    plt.close("all")
