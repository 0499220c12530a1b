"""The API reference is current, and says something about all that a user can reach."""

import inspect
from collections import Counter

import pandas as pd
import pytest
from sklearn.base import is_classifier

import sparse_ard as sa
from tools import reference


@pytest.fixture(scope="module")
def entries():
    return {entry.thing: entry for entry in reference.entries()}


def listed(entry, *titles):
    return [name for title in titles for item in entry.sections.get(title, ()) for name in item.names]


def test_the_page_is_what_the_docstrings_give(entries):
    current = reference.page(list(entries.values()))
    assert reference.PAGE.read_text(encoding="utf-8") == current, "Run python tools/reference.py"


def test_nothing_is_blank_or_listed_twice(entries):
    assert [name for entry in entries.values() for name in reference.blanks(entry)] == []
    for entry in entries.values():
        counts = Counter(listed(entry, "Parameters", "Attributes", "Methods"))
        assert [f"{entry.name}.{name}" for name, count in counts.items() if count > 1] == []


def test_the_parameters_are_those_of_the_signatures(entries):
    for entry in entries.values():
        accepted = {parameter.name for parameter in reference.parameters(entry.thing)}
        assert set(listed(entry, "Parameters")) <= accepted, entry.name


def fitted_objects():
    problem = sa.datasets.gaussian(n_rows=40, n_features=4, n_terms=2)
    X, labels = pd.DataFrame(problem.X, columns=list("abcd")), problem.y > 0
    for _, cls in reference.public_names():
        if inspect.isclass(cls) and hasattr(cls, "fit"):
            model = cls(perplexity=5) if cls is sa.ClassNeRV else cls()
            yield model.fit(X, labels if is_classifier(model) or cls is sa.ClassNeRV else problem.y)
    trajectory = sa.datasets.lotka_volterra()
    yield from (problem, trajectory, sa.datasets.burgers(n_points=32))
    yield sa.discover_ode(trajectory.x, trajectory.t, degree=2, functions=(), method="weak")
    yield sa.lasso_path(X, problem.y)
    yield sa.embedding_quality(X, problem.X[:, :2], labels, n_neighbors=5)
    yield sa.calibrate_perplexity(X, 5)


def test_the_attributes_are_those_of_fitted_objects(entries):
    for fitted in fitted_objects():
        entry = entries[type(fitted)]
        held = {*getattr(fitted, "__dict__", ()), *(fitted if isinstance(fitted, dict) else ())}
        public = {name for name in held if not name.startswith("_")}
        assert public <= set(listed(entry, "Parameters", "Attributes")), entry.name
        assert set(listed(entry, "Attributes")) <= public | set(dir(type(fitted))), entry.name
