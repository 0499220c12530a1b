"""The notebooks run, and the package is what they export."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import notebook_runner
import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


@pytest.fixture(scope="module")
def processes():
    """Makes a clean process for each notebook, as quickly as the platform can."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(["notebook_preload"])
    return multiprocessing.get_context("forkserver")


def modules(root):
    paths = (root / "sparse_ard").rglob("[!_]*.py")
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.relative_to(ROOT / "nbs").as_posix())
def test_notebook_runs(notebook, processes, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]))
    process = processes.Process(target=notebook_runner.run, args=(notebook,))
    process.start()
    process.join()
    assert process.exitcode == 0


def test_package_is_what_the_notebooks_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "sparse_ard").mkdir()
    shutil.copy(ROOT / "sparse_ard" / "__init__.py", tmp_path / "sparse_ard")
    subprocess.run([shutil.which("nbdev-export", path=Path(sys.executable).parent)], cwd=tmp_path, check=True)
    assert modules(ROOT) == modules(tmp_path)
