import os
from pathlib import Path

import numpy as np
import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# The tests already run on every core. This reaches pytest's workers, which start later.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Or every process that a test starts would compile the package's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def reference():
    """What the papers' published programs return on small random inputs."""
    return dict(np.load(Path(__file__).parent / "reference.npz"))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not ours to ship."""
    folder = os.environ.get("SPARSE_ARD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SPARSE_ARD_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="module")
def client():
    """A Dask cluster of two workers on this machine, which is the default scheduler while it lives."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster) as client:
        yield client
