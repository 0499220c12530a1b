import math

import numpy as np
import psutil
import pytest

from sparse_ard.checks import is_lazy
from sparse_ard.memory import _group_limit, needs_memory


@pytest.mark.parametrize(
    ("membership", "limits", "least"),
    [
        ("0::/", {"memory.max": "4000"}, 4000),
        ("0::/", {"memory.max": "max"}, math.inf),
        ("0::/slurm/job/step", {"slurm/job/memory.max": "3000", "slurm/job/step/memory.max": "max"}, 3000),
        ("5:cpu:/other\n4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": "2000"}, 2000),
    ],
)
def test_limit_of_a_container_or_a_batch_job(tmp_path, membership, limits, least):
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _group_limit(tmp_path) == least


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces a cap on the address space")
def test_a_cap_on_the_address_space_refuses_the_job_before_it_starts():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 500_000_000, before[1]))
    try:
        with needs_memory(1e8, "A small job", "Never mind."):
            np.empty(10**8, np.uint8)
        message = r"A large job needs about 1.0 GB of memory, and there is room for \d+ MB. Halve it."
        with pytest.raises(ValueError, match=message), needs_memory(1e9, "A large job", "Halve it."):
            pytest.fail("The job started")
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def test_an_estimate_that_falls_short_still_gives_the_fix():
    with pytest.raises(ValueError, match="ran out. Halve it."), needs_memory(1e6, "The job", "Halve it."):
        np.empty(2**60, np.uint8)


def test_xarray_is_lazy_only_when_it_wraps_dask():
    in_memory = pytest.importorskip("xarray").DataArray(np.ones(3))
    assert not is_lazy(in_memory)
    assert is_lazy(in_memory.chunk())
