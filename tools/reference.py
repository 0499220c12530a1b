"""Write the API reference, nbs/api.md, from the docstrings, and list the names that they leave without a text.

A class or function gives its texts in numpydoc sections, or in comments beside its parameters and fields.
"""

import dataclasses
import inspect
import re
import sys
from itertools import groupby
from pathlib import Path
from textwrap import fill

import sparse_ard as sa

PAGE = Path(__file__).resolve().parent.parent / "nbs" / "api.md"
HEADER = """---
title: API reference
---

<!-- Written by tools/reference.py from the docstrings. Edit those. -->

Every public name, after `import sparse_ard as sa`."""
PARTS = {
    "regression": "Regression",
    "dynamics": "Equations",
    "embedding": "Maps",
    "plot": "Plots",
    "explore": "Explorers",
    "datasets": "Data sets",
    "summary": "Summaries",
}
# Names that mean the same wherever they stand, so that a docstring need not explain them.
CONVENTIONS = {
    "X": "The table, with a row for each observation.",
    "y": "The target, with a value for each row.",
    "ax": "The matplotlib axes to draw on. By default, those of a new figure.",
    "level": "The probability of each interval.",
    "n_jobs": "The number of workers, as in joblib.",
    "progress": 'Whether to show a progress bar. "auto" shows it once the work has proved slow.',
    "random_state": "The seed. The same one gives the same result.",
    "fit_intercept": "Whether to fit a constant as well.",
    "intercept_": "The constant, which is zero if none was fitted.",
    "n_iter_": "The number of passes that the solver made.",
    "converged_": "Whether the solver met `tol` within `max_iter`.",
    "n_features_in_": "The number of columns seen in `fit`.",
    "feature_names_in_": "Their names, if `X` had names.",
}
NUMPYDOC_TITLE = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
NUMPYDOC_ITEM = re.compile(r"^\**(\w+(?:, \**\w+)*)(?: : (.*))?$((?:\n {4}.*)*)", re.MULTILINE)
INHERITED = re.compile(r"The others are those of `(\w+)`[^.]*\.")
COMMENTED = re.compile(r"^ +\**(\w+): .*?  # (.*)", re.MULTILINE)


@dataclasses.dataclass
class Item:
    """A line of the reference: some parameters or attributes, or a method."""

    names: list[str]
    text: str = ""
    kind: str = ""
    method: object = None


@dataclasses.dataclass
class Entry:
    """A function or a class."""

    name: str
    thing: object
    intro: str
    sections: dict[str, list[Item]]
    remarks: dict[str, str]  # The prose in each section


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("sparse_ard.")


def is_record(thing):
    """Whether users get this class from a function, and read its fields."""
    return dataclasses.is_dataclass(thing) or hasattr(thing, "_fields")


def returned_class(thing):
    returned = inspect.signature(thing).return_annotation if inspect.isfunction(thing) else None
    return returned if inspect.isclass(returned) and is_ours(returned) else None


def public_names(package=sa, prefix="sa"):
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


def part_of(entry):
    return PARTS[entry.thing.__module__.split(".")[1]]


def reading_order(entry):
    """By part; there what starts a task comes first, the default estimator leading, and what is returned last."""
    thing = entry.thing
    is_result = inspect.isclass(thing) and not hasattr(thing, "fit")
    is_start = hasattr(thing, "fit") or entry.name.startswith("sa.discover")
    place = notebook_of(thing), inspect.getsourcelines(thing)[1]
    return list(PARTS.values()).index(part_of(entry)), is_result, not is_start, "Sparse" not in entry.name, place


def parameters(thing):
    return [p for p in inspect.signature(thing).parameters.values() if p.name not in ("self", "cls")]


def is_named(parameter):
    return not parameter.name.startswith("_") and parameter.kind != parameter.VAR_KEYWORD


def signature(thing):
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters(thing)]))
    return re.sub(r"<function (\S+) at \w+>", r"\1", text)


def comments(thing):
    """The comments beside the parameters of a function or constructor, or beside a record's fields."""
    if is_record(thing):
        return {name: text for cls in thing.__mro__[::-1] if is_ours(cls) for name, text in comments_in(cls)}
    function = thing.__init__ if inspect.isclass(thing) else thing
    return dict(comments_in(function)) if is_ours(function) else {}


def comments_in(thing):
    """Those before the first method of a class, or before the body of a function."""
    end = r"^ +def " if inspect.isclass(thing) else r"^ *\).*:"
    head = re.split(end, inspect.getsource(thing), maxsplit=1, flags=re.MULTILINE)[0]
    return [(name, text.rstrip(".") + ".") for name, text in COMMENTED.findall(head)]


def members(cls):
    """The properties and methods that we define."""
    for name, member in inspect.getmembers_static(cls):
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        function = getter or getattr(member, "__func__", None) or getattr(member, "fn", member)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            if name.startswith("set_") and name.endswith("_request"):  # scikit-learn writes these
                continue
            yield Item([name], " ".join((function.__doc__ or "").split()), method=None if getter else function)


def complete(items, known):
    """Add to a docstring's `items` the `known` ones that it leaves out, and fill in its blanks."""
    texts = {item.names[0]: item.text for item in known}
    listed = {name for item in items for name in item.names}
    for item in items + [item for item in known if item.names[0] not in listed]:
        if item.text:
            yield item
        else:
            yield from (Item([n], texts.get(n) or CONVENTIONS.get(n, ""), item.kind) for n in item.names)


def inherited(cls, body, items):
    """The item that spells out an estimator's "The others are those of `Class`.", by asking a fitted one."""
    for parent in INHERITED.findall(body):
        X, y, _ = sa.datasets.gaussian(n_rows=40, n_features=3, n_terms=1)
        fitted, taken = cls().fit(X, (y > 0) * 1), {name for item in items for name in item.names}
        theirs = [name for item in read(parent, getattr(sa, parent)).sections["Attributes"] for name in item.names]
        yield Item([name for name in theirs if name not in taken and hasattr(fitted, name)], f"As for `{parent}`.")


def read(name, thing):
    intro, *rest = NUMPYDOC_TITLE.split(inspect.getdoc(thing) or "")
    bodies = dict(zip(rest[::2], rest[1::2], strict=True))
    sections = {title: [] for title in ("Parameters", "Returns", "Attributes", *bodies, "Methods")}
    for title, body in bodies.items():
        found = NUMPYDOC_ITEM.findall(body)
        sections[title] = [Item(re.findall(r"\w+", names), " ".join(text.split()), kind) for names, kind, text in found]
    texts = comments(thing)
    arguments = [Item([p.name], texts.get(p.name, "")) for p in parameters(thing) if is_named(p)]
    known = {"Parameters": [], "Attributes": []} | {"Attributes" if is_record(thing) else "Parameters": arguments}
    if is_record(thing):
        sections["Attributes"] += sections.pop("Parameters")
    elif not name.startswith("sa."):  # A class that is only ever returned
        del sections["Parameters"]
    if inspect.isclass(thing):
        found = list(members(thing))
        known["Attributes"] += [item for item in found if not item.method]
        known["Attributes"] += [Item(["n_features_in_"]), Item(["feature_names_in_"])] * hasattr(thing, "fit")
        sections["Methods"] = [item for item in found if item.method]
    for title in known.keys() & sections.keys():
        sections[title] = list(complete(sections[title], known[title]))
    sections["Attributes"] += inherited(thing, bodies.get("Attributes", ""), sections["Attributes"])
    if not sections["Returns"] and (comment := re.search(r"^\) -> .*:  # (.*)", inspect.getsource(thing), re.M)):
        sections["Returns"] = [Item([], comment[1].rstrip(".") + ".")]
    remarks = {title: INHERITED.sub("", NUMPYDOC_ITEM.sub("", body)).strip() for title, body in bodies.items()}
    return Entry(name, thing, intro.strip(), sections, remarks)


def entries():
    """Every public name, and every class of ours that one of them returns."""
    names = {thing: name for name, thing in public_names()}
    for cls in filter(None, map(returned_class, list(names))):
        names.setdefault(cls, cls.__name__)
    return sorted((read(name, thing) for thing, name in names.items()), key=reading_order)


def blanks(entry):
    items = [item for title, items in entry.sections.items() if title != "Returns" for item in items]
    return [f"{entry.name}.{name}" for item in items if not item.text for name in item.names]


def anchor(name):
    return f'<a id="{name}"></a>'


def bullet(item, owner=None):
    label = ", ".join((anchor(f"{owner}.{name}") if owner else "") + f"**`{name}`**" for name in item.names)
    kind = " (" + re.sub(r"([*<\[])", r"\\\1", item.kind) + ")" if item.kind else ""
    return "- " + ": ".join(filter(None, [label + kind, item.text]))


def method_bullet(item, name, first):
    """`first` is the name under which the method has its text."""
    usage = f"- {anchor(name)}**`{item.names[0]}{signature(item.method)}`**"
    if first != name:
        return f"{usage}: As [`{first}`](#{first})."
    method = read(name, item.method)
    details = [bullet(each) for items in method.sections.values() for each in items if each.text]
    details = [line for line in details if not line.endswith(tuple(f"`**: {text}" for text in CONVENTIONS.values()))]
    return "\n  ".join([f"{usage}: {' '.join(method.intro.split())}", *details])


def blocks(entry, names, described):
    """The Markdown of one entry. `described` says where each method already has its text."""
    yield f"{anchor(entry.name)}\n\n### {entry.name}"
    if "Parameters" in entry.sections:
        yield f"```python\n{fill(entry.name + signature(entry.thing), 110, subsequent_indent='    ')}\n```"
    yield entry.intro
    returned = names.get(returned_class(entry.thing))
    for title, items in entry.sections.items():
        if title == "Methods":
            full = [f"{entry.name}.{item.names[0]}" for item in items]
            lines = [method_bullet(i, n, described.setdefault(i.method, n)) for i, n in zip(items, full, strict=True)]
        elif title == "Returns" and returned:
            lines = [" ".join([f"- [`{returned}`](#{returned}).", *(item.text for item in items)])]
        else:
            lines = [bullet(item, None if title == "Returns" else entry.name) for item in items]
        if lines or entry.remarks.get(title):
            yield from filter(None, [f"**{title}**", "\n".join(lines), entry.remarks.get(title)])
    yield f"[How it works]({notebook_of(entry.thing)})"


def page(entries):
    names, described, parts = {entry.thing: entry.name for entry in entries}, {}, [HEADER]
    for part, group in groupby(entries, part_of):
        group = list(group)
        parts += [f"## {part}", ", ".join(f"[`{entry.name}`](#{entry.name})" for entry in group)]
        parts += [block for entry in group for block in blocks(entry, names, described)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    found = entries()
    PAGE.write_bytes(page(found).encode())
    if missing := [name for entry in found for name in blanks(entry)]:
        raise SystemExit(f"These have no text: {', '.join(missing)}")
