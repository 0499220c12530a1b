"""Imports run one way, those inside functions included."""

import ast
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "sparse_ard"

# Each part, and the parts right below it. It may import those, whatever they may, and the modules that all parts share.
ARROWS = {
    "cli": ["explore"],
    "explore": ["plot", "datasets"],
    "plot": ["dynamics.equations", "embedding"],
    "datasets": ["dynamics.equations"],
    "dynamics.discover": ["dynamics.equations"],
    "dynamics.equations": ["dynamics.fit"],
    "dynamics.fit": ["dynamics.forms", "dynamics.io"],
    "dynamics.forms": ["dynamics.solve"],
    "dynamics.solve": ["dynamics.data"],
    "dynamics.data": ["dynamics.model", "regression"],
    "dynamics.io": ["dynamics.model"],
    "dynamics.model": [],
    "embedding": [],
    "regression": [],
}


def part_of(module):
    names = module.split(".")[1:]
    part = ".".join(names[: 2 if names[:1] == ["dynamics"] else 1])
    return "dynamics.discover" if part.startswith("dynamics.discover") else part


def below(part):
    return {part}.union(*map(below, ARROWS.get(part, ())))


def imports(node, package, function=""):
    """Each module that is imported under `node`, with the function in which that happens."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from ((alias.name, function) for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            module = resolve_name("." * child.level + (child.module or ""), package)
            yield from ((f"{module}.{alias.name}", function) for alias in child.names)
        elif not isinstance(child, ast.expr):
            yield from imports(child, package, child.name if isinstance(child, ast.FunctionDef) else function)


def test_imports_follow_the_arrows():
    wrong = []
    for path in PACKAGE.rglob("[!_]*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        part = part_of(module)
        assert part in ARROWS or path.parent == PACKAGE, f"{part} has no place among the arrows"
        for target, function in imports(ast.parse(path.read_text(encoding="utf-8")), module.rpartition(".")[0]):
            other = part_of(target) if target.startswith("sparse_ard.") else ""
            draws_itself = other == "plot" and function.startswith("plot")
            if other in ARROWS and other not in below(part) and not draws_itself:
                wrong.append(f"{module} imports {target}")
    assert not wrong
