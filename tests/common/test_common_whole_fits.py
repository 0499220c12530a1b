"""Whole fits under the settings by which users steer numba and joblib."""

import os
import subprocess
import sys

from joblib import parallel_config

import sparse_ard as sa

WITHOUT_JIT = """
import numpy as np
import sparse_ard as sa

X, y, coef = sa.datasets.gaussian(n_rows=24, n_features=3, n_terms=1, noise=0.01)
assert np.allclose(sa.SparseARD().fit(X, y).coef_, coef, atol=0.05)
assert np.allclose(sa.finite_diff(np.arange(20.0) ** 2, 1.0), 2 * np.arange(20))
assert np.isfinite(sa.ClassNeRV(perplexity=4, multiscale=False).fit_transform(X[:10], y[:10] > 0)).all()
"""


def test_fits_run_as_plain_python_when_numba_is_switched_off():
    subprocess.run([sys.executable, "-c", WITHOUT_JIT], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)


def test_the_multiprocessing_backend_gives_the_same_equations():
    data = sa.datasets.lotka_volterra()

    def discovered():
        return str(sa.discover_ode(data.x, data.t, degree=2, functions=(), method="weak"))

    text = discovered()
    with parallel_config("multiprocessing", n_jobs=2):
        assert discovered() == text
