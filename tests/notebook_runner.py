"""Runs one notebook. The fork server imports this first, so the big libraries load once for all the notebooks."""

import importlib
import sys

from nbdev.test import test_nb as run_notebook

for library in "ipywidgets", "matplotlib.pyplot", "numba", "pandas", "sklearn.datasets", "sklearn.linear_model":
    importlib.import_module(library)


def run(notebook):
    passed, _ = run_notebook(notebook, skip_flags=["notest"])
    sys.exit(not passed)
