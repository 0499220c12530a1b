"""---
title: API reference
description: Every public name, after `import sparse_ard as sa`.
---"""

# nbdev runs this script while it builds the site; what it prints is the page.
import inspect
import re
import sys
from itertools import groupby
from pathlib import Path

from fastcore.docments import docments

import sparse_ard as sa

SECTIONS = {
    "regression": "Regression",
    "dynamics": "Equations",
    "embedding": "Maps",
    "plot": "Plots",
    "explore": "Explorers",
    "datasets": "Data sets",
    "summary": "Summaries",
}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("sparse_ard.")


def public_names(package, prefix):
    for name in package.__all__:
        thing = getattr(package, name)
        if hasattr(thing, "__path__"):
            yield from public_names(thing, f"{prefix}.{name}")
        elif callable(thing):
            yield f"{prefix}.{name}", thing


def notebook_of(thing):
    """The notebook that exports `thing`, as named at the top of its module."""
    source = Path(sys.modules[thing.__module__].__file__).read_text(encoding="utf-8")
    return re.search(r"File to edit: \S*?nbs/(\S+\.ipynb)", source)[1]


def section_of(entry):
    return list(SECTIONS).index(entry[1].__module__.split(".")[1])


def call(name, function):
    """The signature without its annotations, on one line if it fits."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name not in ("self", "cls")]
    text = name + str(inspect.Signature(parameters))
    if len(text) > 100:
        text = re.sub(r"(.{60,95},) (?=[\w*]+[=,)])", r"\1\n    ", text)
    return f"```python\n{text}\n```"


def description(thing):
    """A plain or numpydoc docstring as Markdown."""
    intro, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    parts = [intro]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            body = f"```python\n{body.strip()}\n```"
        elif title not in ("Notes", "References"):
            body = re.sub(r"^(\S.*?)(?: : (.*))?(?:\n {4}|$)", definition, body, flags=re.MULTILINE)
        parts += [f"**{title}**", body]
    return "\n\n".join(parts)


def definition(match):
    kind = re.sub(r"([^\w\s])", r"\\\1", match[2] or "")
    return f"\n`{match[1]}` [{kind}]{{.fw-normal .text-muted}}\n:   "


def parameters(function):
    """The comments beside a function's parameters, or a dataclass's fields, as a table."""
    rows = [f"| `{name}` | {text.replace('|', '&#124;')} |" for name, text in docments(function).items() if text]
    return "\n".join(["| | |", "|--|-------|", *rows]).replace("`return`", "returns") if rows else ""


def members(cls):
    for name, member in inspect.getmembers_static(cls):
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(member, "__func__", member)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function) and function.__doc__:
            yield name, function, hasattr(member, "fget") or hasattr(member, "func")


def entry(name, thing):
    yield f"### {name} {{#{name}}}"
    yield from (call(name, thing), description(thing), parameters(thing))
    for member, function, is_property in members(thing) if inspect.isclass(thing) else ():
        yield f"#### {thing.__name__}.{member} {{#{name}.{member} .h6}}"
        yield "" if is_property else call(f".{member}", function)
        yield from (description(function), parameters(function))
    yield f"[How it works]({notebook_of(thing)})"


entries = sorted(public_names(sa, "sa"), key=lambda entry: (section_of(entry), notebook_of(entry[1])))
for section, group in groupby(entries, section_of):
    print(f"## {list(SECTIONS.values())[section]}\n")
    for name, thing in group:
        print(*filter(None, entry(name, thing)), sep="\n\n", end="\n\n")
