"""The `sparse-ard` command, beside the script that a user would otherwise write."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_blobs

import sparse_ard as sa
from benchmarks.harness import best_time, in_new_process, race
from sparse_ard.cli.inputs import regression_input
from sparse_ard.cli.reader import read_table

FIT = """
import pandas as pd
from sklearn.linear_model import {model}
X = pd.read_csv({path!r})
y = X.pop("y")
print({model}().fit(X, y).coef_)
"""
DISCOVER = """
import numpy as np, pysindy as ps
data = np.load({path!r})
u, x, t = data["u"], data["x"], data["t"]
grid = np.stack(np.meshgrid(x, t, indexing="ij"), axis=-1)
powers = ps.PolynomialLibrary(3, include_bias=False)
library = ps.WeakPDELibrary(function_library=powers, derivative_order=4, spatiotemporal_grid=grid, K=500)
print(ps.SINDy(feature_library=library).fit(u[..., None], t=t[1] - t[0]).coefficients())
"""
EMBED = """
import pandas as pd
from openTSNE import TSNE
X = pd.read_csv({path!r}).drop(columns="label")
print(TSNE(n_jobs=-1, random_state=0).fit(X.to_numpy(float)))
"""


def python(*arguments):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], env=env, capture_output=True, check=True)


def regression_table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return X.assign(y=X.x0 + 2 * X.x1 - X.x2 + rng.normal(size=n_rows)).round(6)


def contest(name, path, options, data, peers):
    scripts = {peer: python("-c", code) for peer, code in peers.items()}
    ours = python("-m", "sparse_ard", name, path, *options)
    ours()  # Compiles the kernels that this input needs
    return race(name, data, ours, scripts, warm_up=False)


def table_end_to_end():
    """Seconds from the start of a process to its printed result, beside pandas or NumPy feeding a peer.

    Our kernels are already compiled. The peers are scikit-learn's ARDRegression and OrthogonalMatchingPursuitCV,
    PySINDy's weak form with 500 windows, and openTSNE, which unlike UMAP has nothing to compile in each process.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "table.csv")
        for shape in [(500, 20), (1_000, 500), (80_000, 50)]:
            regression_table(*shape).to_csv(path, index=False)
            peers = {
                name: FIT.format(model=name, path=path) for name in ("ARDRegression", "OrthogonalMatchingPursuitCV")
            }
            yield contest("fit", path, ["--target", "y"], "{:,} x {:,} CSV".format(*shape), peers)
        for X, label in [load_digits(return_X_y=True), make_blobs(4_000, 50, centers=10, random_state=0)]:
            pd.DataFrame(X).add_prefix("x").assign(label=label).round(4).to_csv(path, index=False)
            peers = {"openTSNE": EMBED.format(path=path)}
            yield contest("embed", path, ["--label", "label"], "{:,} x {:,} CSV".format(*X.shape), peers)
        path = str(Path(folder) / "field.npz")
        for simulate in (sa.datasets.burgers, sa.datasets.kuramoto_sivashinsky):
            field = simulate(noise=0.1, random_state=1)
            np.savez(path, u=field.u, x=field.x, t=field.t)
            peers = {"PySINDy": DISCOVER.format(path=path)}
            yield contest("discover", path, [], "{:,} x {:,} npz".format(*field.u.shape), peers)


FORMS = {
    "CSV": ("csv", pd.DataFrame.to_csv, pd.read_csv),
    "CSV with decimal commas": (
        "csv",
        partial(pd.DataFrame.to_csv, sep=";", decimal=","),
        partial(pd.read_csv, sep=";", decimal=","),
    ),
    "xlsx": ("xlsx", pd.DataFrame.to_excel, partial(pd.read_excel, engine="calamine")),
    "Parquet": ("parquet", pd.DataFrame.to_parquet, pd.read_parquet),
}
GROWTH = """
import psutil
from pathlib import Path
from sparse_ard.cli.inputs import regression_input
from sparse_ard.cli.reader import read_table
print(psutil.Process().memory_info().rss)
regression_input(read_table(Path({path!r}), ["y"]), "y")
"""


def read(path):
    return regression_input(read_table(path, ["y"]), "y")


def table_reading():
    """From a file to checked numbers, beside pandas' default reader, which is told the separator and decimal mark.

    Memory is what reading adds to the peak of a new process.
    """
    sizes = [(form, 1_000, 20) for form in FORMS] + [("xlsx", 5_000, 20), ("CSV", 200, 5_000)]
    sizes += [(form, 200_000, 20) for form in FORMS if form != "xlsx"]
    with tempfile.TemporaryDirectory() as folder:
        for form, n_rows, n_columns in sizes:
            suffix, write, peer = FORMS[form]
            path = Path(folder) / f"table.{suffix}"
            write(regression_table(n_rows, n_columns), path, index=False)
            row = race(
                form, f"{n_rows:,} x {n_columns:,}", partial(read, path), {"pandas": partial(peer, path)}, budget=0.3
            )
            _, peak, before = in_new_process(GROWTH.format(path=str(path)))
            yield row | {
                "file (MB)": path.stat().st_size / 1e6,
                "memory (MB)": peak * 1e3 - int(before) / 1e6,
            }


def table_start():
    """Seconds for a new process to import one name or to print help, beside importing the peer."""
    yield {"feature": "sparse-ard --help", "input": "", "ours (s)": best_time(python("-m", "sparse_ard", "--help"))}
    for ours, peer, theirs in [
        ("import sparse_ard", "scikit-learn", "import sklearn"),
        ("from sparse_ard import SparseARD", "scikit-learn", "from sklearn.linear_model import ARDRegression"),
        ("from sparse_ard import discover_pde", "PySINDy", "import pysindy"),
        ("from sparse_ard import ClassNeRV", "openTSNE", "import openTSNE"),
    ]:
        yield race(ours, "", python("-c", ours), {peer: python("-c", theirs)})
