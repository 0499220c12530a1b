"""What is imported is declared, what is declared is used, and Colab's versions will do."""

import ast
import sys
from configparser import ConfigParser
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
SETTINGS = ConfigParser()
SETTINGS.read(ROOT / "settings.ini", encoding="utf-8")
LOADED_INDIRECTLY = {"h5netcdf", "pyarrow", "xlsxwriter"}
OURS = {"sparse_ard", "benchmarks", "tools", *(file.stem for file in (ROOT / "tests").rglob("*.py"))}


def requirements(*groups):
    lines = [Requirement(line) for group in groups for line in SETTINGS["extras"][group].split()]
    return {canonicalize_name(requirement.name): requirement for requirement in lines}


@cache
def distributions():
    known = {"umap": ["umap-learn"]} | dict(packages_distributions())  # The benchmarks' peers may not be installed
    return {module: set(map(canonicalize_name, names)) for module, names in known.items()}


@cache
def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def statements(node):
    """All statements below `node`. This passes over expressions, which are most of a tree and hold no imports."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


def imports(path, on_load=False):
    """The distributions that a file imports, anywhere or only as it loads."""
    modules = set()
    for node in parsed(path).body if on_load else statements(parsed(path)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    foreign = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - OURS
    return {name for module in foreign for name in distributions().get(module, {canonicalize_name(module)})}


def undeclared(paths, groups, on_load=False):
    declared = set(requirements(*groups))
    found = {path.relative_to(ROOT).as_posix(): imports(path, on_load) - declared for path in paths}
    return {path: names for path, names in found.items() if names}


@pytest.mark.parametrize(
    ("folder", "extras"),
    [
        ("sparse_ard", ["dask", "explore"]),
        ("tests", ["dask", "explore", "dev"]),
        ("tools", ["dask", "explore", "dev"]),
        ("benchmarks", ["dask", "explore", "bench"]),
    ],
)
def test_all_that_is_imported_is_declared(folder, extras):
    assert not undeclared((ROOT / folder).rglob("*.py"), ["requirements", *extras])


def test_modules_load_without_the_extras():
    modules = set((ROOT / "sparse_ard").rglob("*.py")) - {ROOT / "sparse_ard" / "cli" / "serve.py"}
    assert not undeclared(modules, ["requirements"], on_load=True)


def test_every_requirement_is_used():
    used = set().union(*map(imports, (ROOT / "sparse_ard").rglob("*.py")))
    assert sorted(set(requirements("requirements")) - used - LOADED_INDIRECTLY) == []


def test_colabs_versions_are_allowed():
    lines = (ROOT / "tools" / "colab.txt").read_text(encoding="utf-8").splitlines()
    colab = dict(line.split("==") for line in lines if not line.startswith("#"))
    ours = requirements("requirements", "dask", "explore")
    assert not [str(ours[name]) for name in colab.keys() & ours if colab[name] not in ours[name].specifier]
