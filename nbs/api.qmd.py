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
from textwrap import fill, indent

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
NUMPYDOC_ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : (.*))?(?:\n {4}|$)", flags=re.MULTILINE)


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


def reading_order(entry):
    """By section; there the estimators or the functions that start a task come first, and what they return last."""
    name, thing = entry
    is_result = inspect.isclass(thing) and not hasattr(thing, "fit")
    is_start = hasattr(thing, "fit") or name.startswith("sa.discover")
    return section_of(entry), is_result, not is_start, notebook_of(thing), inspect.getsourcelines(thing)[1]


def call(name, function):
    """The signature without its annotations."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name not in ("self", "cls")]
    return name + str(inspect.Signature(parameters))


def definition(name, kind, text):
    kind = re.sub(r"([^\w\s])", r"\\\1", kind or "")
    return f"\n`{name}` [{kind}]{{.fw-normal .text-muted}}\n:   {text}"


def description(thing):
    """A numpydoc docstring as Markdown, or a plain one with the comments beside the parameters or fields."""
    intro, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    parts = [intro]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        parts += [
            f"**{title}**" if inspect.isclass(thing) else "",
            NUMPYDOC_ENTRY.sub(lambda match: definition(match[1], match[2], ""), body),
        ]
    if not rest:
        parts += [definition(name, "", text) for name, text in docments(thing).items() if text]
    return "\n\n".join(parts)


def members(cls):
    for name, member in inspect.getmembers_static(cls):
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        function = getter or getattr(member, "__func__", member)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function) and function.__doc__:
            yield function, f".{name}" if getter else call(f".{name}", function)


def entry(name, thing, described):
    """The blocks of one entry. `described` says where each method already has its text."""
    yield f"### {name} {{#{name}}}"
    yield f"```python\n{fill(call(name, thing), 110, subsequent_indent='    ')}\n```"
    yield description(thing)
    shared, found = [], list(members(thing)) if inspect.isclass(thing) else []
    if found:
        yield "**Methods and properties**"
    for function, usage in found:
        anchor = f"{name}.{function.__name__}"
        if described.setdefault(function, anchor) == anchor:
            yield f"[`{usage}`]{{#{anchor}}}\n:" + indent(description(function), "    ")[1:]
        else:
            shared.append(f"[`{function.__name__}`](#{described[function]})")
    if shared:
        yield f"As above: {', '.join(shared)}."
    yield f"[How it works]({notebook_of(thing)})"


described = {}
for section, group in groupby(sorted(public_names(sa, "sa"), key=reading_order), section_of):
    print(f"## {list(SECTIONS.values())[section]}\n")
    for name, thing in group:
        print(*entry(name, thing, described), sep="\n\n", end="\n\n")
