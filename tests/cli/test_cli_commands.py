"""The commands, from a command line to what is printed and saved."""

import csv
import json
import os
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_allclose
from python_calamine import CalamineWorkbook

import sparse_ard as sa
from sparse_ard.cli.main import main
from sparse_ard.cli.report import Report, write

AWKWARD = ["a<b>", "$x$", "x*y", "E", "lambda", "=1+1", "{=A1}", "@sum", "größe"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Gives its output, parsed if JSON, or with `fails` its message."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        try:
            status = main([*map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert (status != 0) == fails, err
        if fails:
            assert out == ""
            assert err.count("error:") == 1
            return err.splitlines()[-1]
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture
def crops(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, len(AWKWARD) + 1)), columns=[*AWKWARD, "idle"])
    frame["y"] = 5 + frame[AWKWARD] @ np.arange(1, len(AWKWARD) + 1) + 0.1 * rng.normal(size=80)
    frame.to_csv(tmp_path / "crops.csv", index=False)
    return frame


def sheet_of(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def spiral(t):
    return pd.DataFrame({"t": t, "x": np.exp(-0.2 * t) * np.cos(t), "y": -np.exp(-0.2 * t) * np.sin(t)})


def assert_terms(found, expected, rel=0.01):
    assert found == {target: pytest.approx(terms, rel=rel) for target, terms in expected.items()}


SPIRAL = {"x'": {"x": -0.2, "y": 1}, "y'": {"x": -1, "y": -0.2}}


def test_help_has_examples_and_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sparse_ard", "--help"], capture_output=True, text=True, check=True
    )
    assert all(f"sparse-ard {command} " in done.stdout for command in ("fit", "discover", "embed", "explore"))
    assert "numpy" not in done.stderr


def test_fit_does_not_wait_for_libraries_that_it_has_no_use_for(crops, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "sparse_ard", "fit", tmp_path / "crops.csv", "--target", "y"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("SparseARD kept")
    assert "sklearn" not in done.stderr
    assert "numpy.f2py." not in done.stderr


@pytest.mark.parametrize("command", ["fit", "discover", "embed", "explore"])
def test_each_command_has_an_example(run, command):
    assert f"examples:\n  sparse-ard {command} " in run(command, "--help")


def test_built_in_examples(run):
    assert {"bmi", "bp", "s5", "low", "high"} <= set(run("fit").split())
    assert_terms(run("discover", "--json")["terms"], {"u_t": {"u*u_x": -1, "u_xx": -1, "u_xxxx": -1}}, rel=0.03)
    digits = run("embed", "--json")
    assert np.shape(digits["positions"]) == (1797, 2)
    assert min(digits["quality"]["data_accuracy"], digits["quality"]["map_accuracy"]) > 0.95


def test_fit_agrees_with_python(run, crops):
    result, model = run("fit", "crops.csv", "--target", "Y", "--json"), sa.SparseARD().fit(crops.iloc[:, :-1], crops.y)
    assert result["coef"] == pytest.approx(dict(zip(crops, model.coef_, strict=False)))
    assert (result["coef"]["idle"], result["intercept"]) == (0, pytest.approx(5, abs=0.1))


@pytest.mark.parametrize("model", ["ARD", "STSBL"])
def test_other_models(run, crops, model):
    result = run("fit", "crops.csv", "--target", "y", "--model", model, "--drop", "idle", "--json")
    assert_allclose(list(result["coef"].values()), np.arange(1, len(AWKWARD) + 1), atol=0.05)


def test_categories_weights_and_repeats_agree_with_python(run):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90), "site": pd.Categorical([7, 7, 7, 8, 8, 9] * 15)})
    w, n = rng.uniform(1, 4, 90), rng.integers(1, 4, 90)
    y = 2 * X.x + 3 * (X.site == 9) + rng.normal(size=90) / np.sqrt(w)
    X.assign(y=y, w=w, n=n).to_csv("sites.csv", index=False)
    options = "--target y --categories site --weights w --repeats n --json"
    expected = dict(zip(["x", "site[7]", "site[8]", "site[9]"], sa.SparseARD().fit(X, y, w, n).coef_, strict=True))
    assert run("fit", "sites.csv", *options.split())["coef"] == pytest.approx(expected)


def test_groups_share_an_error(run):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(12), 10)
    X = pd.DataFrame({"dose": rng.normal(size=120), "height": rng.normal(size=12)[patient]})
    y = 2 * X.dose + rng.normal(size=12)[patient] + 0.1 * rng.normal(size=120)
    X.assign(y=y, patient=patient).sample(frac=1, random_state=0).to_csv("visits.csv", index=False)
    grouped = run("fit", "visits.csv", "--target", "y", "--groups", "patient", "--json")["summary"][0]
    white = run("fit", "visits.csv", "--target", "y", "--drop", "patient", "--noise", "white", "--json")["summary"][0]
    assert grouped["coef"] == pytest.approx(2, abs=0.04)
    assert grouped["std"] < white["std"] / 3


def test_what_is_known_of_the_terms(run, crops):
    known = "--always IDLE --negative E --positive lambda --together x*y @sum --expected-terms 5 --no-intercept"
    result = run("fit", "crops.csv", "--target", "y", *known.split(), "--json")
    settings = {"signs": {"E": -1, "lambda": 1}, "column_groups": [["x*y", "@sum"]], "expected_terms": 5}
    model = sa.SparseARD(always=["idle"], fit_intercept=False, **settings).fit(crops.iloc[:, :-1], crops.y)
    assert result["mean_coef"] == pytest.approx(dict(zip(crops, model.mean_coef_, strict=False)))
    assert result["coef"]["idle"] != 0 == result["coef"]["E"] == result["intercept"]


@pytest.mark.parametrize(
    ("classes", "options"), [(["no", "yes"], []), ([False, True], []), ([1, 2, 3], ["--categories", "kind"])], ids=str
)
def test_a_target_of_labels_is_classified(run, classes, options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=["a", "b", "c"])
    scores = 3 * np.outer(X.a, range(len(classes))) + rng.gumbel(size=(150, len(classes)))
    X.assign(kind=np.take(classes, scores.argmax(axis=1))).to_csv("kinds.csv", index=False)
    result = run("fit", "kinds.csv", "--target", "kind", *options, "--json", "-o", "terms.csv", "-o", "terms.png")
    assert result["classes"] == list(map(str, classes))
    first, last = result["coef"].get(str(classes[0]), {"a": 0}), result["coef"][str(classes[-1])]
    assert last["a"] - first["a"] == pytest.approx(3 * (len(classes) - 1), rel=0.4)
    assert last["b"] == last["c"] == 0
    assert "--weights does not apply" in run(
        "fit", "kinds.csv", "--target", "kind", *options, "--weights", "c", fails=True
    )


def test_names_stay_text_in_every_output(run, crops, tmp_path):
    outputs = [f"--output=terms.{suffix}" for suffix in ("csv", "tsv", "xlsx", "parquet", "json", "svg")]
    printed = run("fit", "crops.csv", "--target", "y", *outputs)
    assert set(AWKWARD) <= set(printed.split())
    assert set(AWKWARD) <= set(pd.read_parquet("terms.parquet").term)
    assert set(AWKWARD) <= set(json.loads((tmp_path / "terms.json").read_text())["coef"])
    assert set(AWKWARD) <= {row[0] for row in sheet_of("terms.xlsx")}  # A formula would read as 0
    for name, separator in [("terms.csv", ","), ("terms.tsv", "\t")]:
        terms = set(pd.read_csv(name, sep=separator).term)
        assert {"'=1+1", "'@sum", "a<b>", "größe"} <= terms
    assert "SparseARD kept" in (tmp_path / "terms.svg").read_text(encoding="utf-8")


def test_control_characters_never_reach_the_terminal(run, crops):
    crops.rename(columns={"E": "\x1b[2JE"}).to_csv("crops.csv", index=False)
    assert r"\x1b[2JE" in run("fit", "crops.csv", "--target", "y")


def test_embed_keeps_rows_and_labels_together(run):
    labels = ["=1+1", "-1", "None", None] * 15
    X = np.random.default_rng(0).normal(size=(60, 3)) + 8 * np.eye(4, 3)[np.arange(60) % 4]
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=labels)
    frame.loc[0, "a"] = np.nan
    frame.to_csv("points.csv", index=False)
    options = ["points.csv", "--label", "kind", "--perplexity", 8]
    assert "Row 2, column 'a'" in run("embed", *options, fails=True)
    result = run("embed", *options, "--skip-incomplete", "--json", "-o", "map.xlsx", "-o", "map.csv", "-o", "map.png")
    assert (result["rows"], result["labels"]) == (list(range(3, 62)), labels[1:])
    assert_allclose(result["positions"], sa.ClassNeRV(perplexity=8).fit_transform(X[1:], labels[1:]), atol=0.05)
    assert [row[-1] for row in sheet_of("map.xlsx")[:5]] == ["label", "-1", "None", "", "=1+1"]
    with open("map.csv", newline="") as saved:
        assert [row[-1] for row in csv.reader(saved)][:5] == ["label", "-1", "None", "", "'=1+1"]


def test_embed_reads_numbered_labels_as_python_does(run):
    rng = np.random.default_rng(0)
    X, kind = pd.DataFrame(rng.normal(size=(60, 3)).round(3)).add_prefix("x"), np.arange(60) % 4 - 1
    X.assign(kind=kind, size=rng.random(60)).to_csv("points.csv", index=False)
    options = ["embed", "points.csv", "--columns", *X, "--perplexity", 8, "--json"]
    labelled = run(*options, "--label", "kind")
    assert (labelled["labels"][:3], len(labelled["classes"]), len(labelled["pairs"])) == (["-1", "0", "1"], 3, 3)
    assert len(run(*options, "--label", "kind", "--categories", "kind")["classes"]) == 4
    assert "leave out --label" in run(*options, "--label", "size", fails=True)
    assert_allclose(
        run(*options)["positions"], sa.ClassNeRV(perplexity=8, kernel="student").fit_transform(X), atol=0.05
    )


def test_a_map_that_flatters_says_so(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x").assign(coin=rng.integers(2, size=200))
    noise.to_csv("noise.csv", index=False)
    model = sa.ClassNeRV().fit(noise.drop(columns="coin"), noise.coin)
    assert model.quality().flatters
    assert model.quality().verdict[:30] in run("embed", "noise.csv", "--label", "coin")


def test_discover_with_dates_and_gaps(run):
    frame = spiral(np.arange(400) / 24)
    frame["t"] = pd.date_range("2024-01-01", periods=400, freq="h")
    frame.loc[[50, 200], "x"] = np.nan
    frame.to_csv("spiral.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    outputs = ["-o", "terms.csv", "-o", "terms.png", "--save", "equations.json"]
    result = run("discover", "spiral.csv", "--time-unit", "days", "--json", *outputs)
    assert sa.load_equations("equations.json").terms == result["terms"]
    assert_terms(result["terms"], SPIRAL)
    assert_allclose(sorted(pd.read_csv("terms.csv").coef), [-1, -0.2, -0.2, 1], rtol=0.01)


def test_discover_from_several_runs_with_a_step(run):
    t = np.arange(200) * 0.05
    pd.concat([spiral(t).assign(trial="a"), (-2 * spiral(t)).assign(trial="b")]).to_parquet("runs.parquet", index=False)
    assert_terms(
        run("discover", "runs.parquet", "--step", 0.05, "--drop", "t", "--run", "trial", "--json")["terms"], SPIRAL
    )


def test_discover_known_equations_with_a_hidden_state(run):
    t = np.linspace(0, 8, 30)
    runs = [pd.DataFrame({"who": k, "t": t, "c": 2 / (2 - k) * (np.exp(-k * t) - np.exp(-2 * t))}) for k in (0.2, 0.5)]
    pd.concat(runs).round(3).to_csv("doses.csv", index=False)
    known = ["--known", "gut' = -a*gut", "c' = a*gut - k*c", "--per-run", "k", "--start", "gut=1", "--bounds", "a=0:"]
    found = run("discover", "doses.csv", "--run", "who", *known, "--json")["parameters"]
    assert found == {"a": pytest.approx(2, rel=0.02), "k": pytest.approx([0.2, 0.5], rel=0.02)}


@pytest.mark.parametrize("columns", [["year", "x"], ["x"]])
def test_discover_a_recurrence(run, columns):
    x = [0.3]
    for _ in range(79):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    census = pd.DataFrame({"year": range(1901, 1981), "x": np.round(x, 4)})
    census.drop([20, 41, 42] if "year" in columns else [])[columns].to_csv("census.csv", index=False)
    (terms,) = run("discover", "census.csv", "--recurrence", "--functions", "none", "--json")["terms"].values()
    assert sorted(terms.values()) == pytest.approx([-3.8, 3.8], rel=0.002)


def test_discover_a_field_in_a_table(run):
    field = sa.datasets.burgers()
    x, t = np.meshgrid(field.x, field.t, indexing="ij")
    pd.DataFrame({"x": x.ravel(), "t": t.ravel(), "u": field.u.ravel()})[::-1].to_parquet("field.parquet", index=False)
    assert_terms(run("discover", "field.parquet", "--space", "x", "--json")["terms"], field.terms)


def test_a_complex_field_reaches_every_output(run):
    x, t = np.linspace(-6, 6, 64), np.linspace(0, 2, 48)
    width = 1 + 1j * t  # A free wave packet: u_t = 0.5i u_xx
    np.savez("packet.npz", psi=np.exp(-(x[:, None] ** 2) / (2 * width)) / np.sqrt(width), x=x, t=t)
    result = run("discover", "packet.npz", "--json", "-o", "terms.xlsx", "-o", "terms.parquet")
    assert result["terms"] == {"u_t": {"u_xx": pytest.approx({"real": 0, "imag": 0.5}, abs=0.01)}}
    assert pd.read_parquet("terms.parquet").coef_imag.tolist() == pytest.approx([0.5], abs=0.01)


def test_discover_runs_of_a_driven_field_with_what_is_known(run):
    x, t = np.meshgrid(np.linspace(0, 6, 48), np.linspace(0, 2, 40), indexing="ij")
    runs = []
    for k in (1, 2):  # Solutions of u_t = 0.3 u_xx + 2 f
        u, f = np.exp(-0.3 * k**2 * t) * np.sin(k * x) + np.cos(3 * x) * t, np.cos(3 * x) * (1 + 2.7 * t) / 2
        runs.append(pd.DataFrame({"k": k, "x": x.ravel(), "t": t.ravel(), "u": u.ravel(), "f": f.ravel()}))
    pd.concat(runs).sample(frac=0.9, random_state=0).to_csv("rod.csv", index=False)
    known = ["--known", "u_t = D*u_xx + ...", "--bounds", "D=0:", "u_t:u=0:0"]
    result = run("discover", "rod.csv", "--space", "x", "--run", "k", "--controls", "f", *known, "--json")
    assert_terms(result["terms"], {"u_t": {"u_xx": 0.3, "f": 2}}, rel=0.02)
    assert result["parameters"] == {"D": pytest.approx(0.3, rel=0.02)}


@pytest.mark.parametrize(
    ("arguments", "terms"),
    [
        ("burgers.mat", {"u_t": {"u*u_x": -1, "u_xx": 0.1}}),
        ("kdv.mat", {"u_t": {"u*u_x": -6, "u_xxx": -1}}),
        ("kuramoto_sivashinsky.mat", {"u_t": {"u*u_x": -1, "u_xx": -1, "u_xxxx": -1}}),
    ],
)
def test_public_fields(run, public_data, arguments, terms):
    assert_terms(run("discover", public_data / arguments, "--json")["terms"], terms)


def test_public_trajectories(run, public_data):
    pelts = run("discover", public_data / "lynx_hare.csv", "--degree", 2, "--method", "weak", "--json")["terms"]
    frame = pd.read_csv(public_data / "lynx_hare.csv")
    assert_terms(pelts, sa.discover_ode(frame[["Lynx", "Hare"]], frame.Year, degree=2, method="weak").terms, rel=1e-9)
    options = ["--time", "Time_id", "--columns", "theta=Y_id[0]", "--order", "2", "--functions", "sin", "cos", "--json"]
    swing = run("discover", public_data / "pendulum.mat", *options, "--method", "weak")["terms"]
    assert swing["theta''"]["sin(theta)"] == pytest.approx(64.2, rel=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "choose a command"),
        ("fit missing.csv --target y", "missing.csv: No such file"),
        ("fit . --target y", "Is a directory"),
        ("fit crops.csv", "--target"),
        ("fit crops.csv --target z", "no column 'z'"),
        ("fit crops.csv --target y --columns y", "one part only"),
        ("fit crops.csv --target y --encoding klingon", "--encoding"),
        ("fit crops.csv --target y --header 900", "--header 900"),
        ("fit crops.csv --target y --always z", "no candidate term 'z'"),
        ("fit crops.csv --target y --model ARD --always E", "--always does not apply to ARD"),
        ("fit --target y", "needs a file"),
        ("discover --save a.json -o a.json", "same name"),
        ("fit -o terms.docx", "must end in"),
        ("fit -o nowhere/terms.csv", "folder does not exist"),
        ("discover crops.csv", "--time"),
        ("discover crops.csv --time y", "out of order"),
        ("discover crops.csv --step 0", "above zero"),
        ("discover crops.csv --step 1 --degree 60", "degree"),
        ("discover crops.csv --step 1 --max-derivative 2", "does not apply"),
        ("discover crops.csv --bounds k=1", "NAME=LOW:HIGH"),
        ("discover crops.csv --start R", "NAME=VALUE"),
        ("discover crops.csv --step 1 --lags 2 --order 2", "--order does not apply to a recurrence"),
        ("embed crops.csv --tradeoff-intra 2", "tradeoff_intra"),
        ("explore --port 70000", "65535"),
        ("explore --standardize", "--standardize needs a file"),
    ],
)
def test_a_mistake_gives_one_message(run, crops, arguments, message):
    assert message in run(*arguments.split(), fails=True)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_vast_sheet_is_refused_quickly(run, tmp_path, monkeypatch):
    for name, corner in ("large", "Z50"), ("vast", "XFD1048576"):
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write("A1", "y")
            sheet.write(corner, "stray")
    monkeypatch.setattr("sparse_ard.cli.sources._MOST_SHEET_CELLS", 1000)
    assert "spans 50 rows and 26 columns" in run("fit", "large.xlsx", "--target", "y", fails=True)
    capped = ["sh", "-c", 'ulimit -d 3000000; ulimit -t 30; exec "$@"', "sh"]
    command = [sys.executable, "-m", "sparse_ard", "fit", tmp_path / "vast.xlsx", "--target", "y"]
    done = subprocess.run([*capped, *command], capture_output=True, text=True)
    assert done.returncode == 1
    assert "limit" in done.stderr


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(run, crops, tmp_path, link):
    before = (tmp_path / "crops.csv").read_bytes()
    if link:
        link("crops.csv", "alias.csv")
    output = "alias.csv" if link else tmp_path / "crops.csv"
    assert "is the input" in run("fit", "crops.csv", "--target", "y", "-o", output, fails=True)
    assert (tmp_path / "crops.csv").read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "pdf", "png"])
def test_a_full_disk_gives_one_line_and_leaves_the_old_file(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    path, limits = tmp_path / f"terms.{suffix}", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("old")
    report = Report("", {}, pd.DataFrame({"coef": range(500)}), lambda: plt.figure(figsize=(2, 2)).add_subplot())
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=f"^Cannot write .*terms.{suffix}: File too large.$"):
            write(report, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {path.name: "old"}


@pytest.mark.parametrize("command", ["fit", "discover", "embed"])
@pytest.mark.parametrize(("name", "kind"), [("a.zip", "Unpack"), ("a.bin", "not text")])
def test_other_kinds_of_file_are_named(run, tmp_path, command, name, kind):
    (tmp_path / name).write_bytes(bytes(range(256)) * 4)
    message = run(command, name, fails=True)
    assert kind in message
    assert "Parquet" in message
    assert (".npz, .mat" in message) == (command == "discover")


def test_embed_names_the_option_for_a_column_that_rules_the_map(run):
    points = np.random.default_rng(0).normal(size=(120, 3)) * [1, 1, 500]
    pd.DataFrame(points, columns=["a", "b", "c"]).to_csv("points.csv", index=False)
    assert "--standardize" in run("embed", "points.csv")
    assert "rules the map" not in run("embed", "points.csv", "--standardize")
