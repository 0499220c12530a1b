"""Build the documentation site into _docs/ with nbdev and Quarto, and check it.

It fails if a link is broken, a page is missing from the sidebar, a formula is not typeset, a picture has no alt text,
or anything would load from the network. No notebook is run: the pages show their saved outputs.
"""

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

ROOT = Path(__file__).resolve().parent.parent
SITE = ROOT / "_docs"
CSS_ADDRESS = re.compile(r"""(?:url\(|@import(?!\s*url))\s*["']?([^"')]+)""")


def html_as_markdown(cell):
    """An nbdev processor. Quarto fetches jQuery for any page with an HTML output, but not for HTML within Markdown."""
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "text/html" in data:
            data["text/markdown"] = f"```{{=html}}\n{''.join(data.pop('text/html'))}\n```"


def mark_exported(cell):
    """An nbdev processor that sets the package's source apart from the examples, and folds its imports away."""
    if "export" in getattr(cell, "directives_", ()):
        only_imports = all(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(cell.source).body)
        folding = "#| code-fold: true\n#| code-summary: Imports\n" if only_imports else ""
        cell.source = f"#| classes: exported\n{folding}{cell.source}"


def build():
    if not shutil.which("quarto"):  # nbdev would try to install it with sudo
        raise SystemExit("Quarto is not on PATH. Install it from https://quarto.org or from conda-forge.")
    # nbdev's cache does not notice a changed docstring, and by default it leaves out the benchmarks' _tables/.
    shutil.rmtree(ROOT / "_proc", ignore_errors=True)
    command = ["nbdev-docs", "--skip-folder-re", "^[.]"]
    if subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode:
        raise SystemExit("The site did not build.")


def open_from_files(site):
    """Make Quarto's script, which tracks the table of contents, a plain one. A browser loads no module from a file."""
    script = site / "site_libs" / "quarto-html" / "quarto.js"
    source = re.sub(r"^import \* as (\w+) .*", r"const \1 = { init() {} };", script.read_text("utf-8"), flags=re.M)
    script.write_text(f"(() => {{\n{source}\n}})();\n", "utf-8")
    for path in site.rglob("*.html"):
        page = path.read_text("utf-8").replace('quarto.js" type="module"', 'quarto.js" defer')
        path.write_text(re.sub(r'<script src="[^"]*tabsets.js" type="module"></script>', "", page), "utf-8")


def read_pages(site):
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in sorted(site.rglob("*.html"))}


def words(tags):
    return " ".join(" ".join(tag.get_text() for tag in tags).split())


def name_records(address, page):
    """A record for each name that the reference gives an anchor, in the order in which namesakes are shown."""
    ranked = []
    for anchor in page.select("main a[id]:not([href])"):
        item = anchor.find_parent("li")
        text = words([item or anchor.find_next("h3").find_next("p")])
        # Functions and classes, outermost first; then members; then parameters; last, what refers on.
        is_parameter = item and words([item.parent.find_previous_sibling("p")]) == "Parameters"
        rank = [
            bool(item),
            bool(re.search(r": As (for|sa\.)", text)),
            bool(is_parameter),
            not item and anchor["id"].count("."),
        ]
        ranked.append((rank, {"address": f"{address}#{anchor['id']}", "name": anchor["id"], "text": text}))
    return [record for _, record in sorted(ranked, key=lambda pair: pair[0])]


def section_records(address, page):
    """A record for the top of a page and for each of its sections, without the package's source."""
    title = words(page.select("main h1")[:1])
    for section in page.select("main, main section[id]"):
        parts = section.select(":scope > :not(section, script, .exported)")
        if section.name == "main":
            yield {"address": address, "title": title, "text": words(parts).removeprefix(title).strip()}
        else:
            heading = f"{title} › {words(parts[:1])}"
            yield {"address": f"{address}#{section['id']}", "title": heading, "text": words(parts[1:])}


def write_search_index(site, pages):
    """As a script, since a page that was opened as a file may load one but may not fetch JSON."""
    index = {"names": [], "sections": []}
    for path, page in pages.items():
        address = path.relative_to(site).as_posix()
        index["names"] += name_records(address, page) if address == "api.html" else ()
        index["sections"] += section_records(address, page)
    (site / "search-index.js").write_text(f"window.searchIndex = {json.dumps(index)};\n", encoding="utf-8")


def locate(address, source, site):
    """The file that an address within the site leads to."""
    path = unquote(urlsplit(address).path)
    target = (site / path[1:] if path.startswith("/") else source.parent / path if path else source).resolve()
    return target / "index.html" if target.is_dir() else target


def resource_faults(addresses, source, site):
    for address in addresses:
        parts = urlsplit(address)
        if parts.netloc:
            yield f"loads {address} from the network"
        elif not parts.scheme and not locate(address, source, site).is_file():
            yield f"loads {address}, which is missing"


def link_faults(path, pages, site):
    for link in pages[path].select("a[href]"):
        parts, target = urlsplit(link["href"]), locate(link["href"], path, site)
        if parts.scheme or parts.netloc:
            continue
        if not target.is_file() or not target.is_relative_to(site) or target.suffix in (".ipynb", ".qmd"):
            yield f"links to {link['href']}, which is not in the site"
        elif parts.fragment and target in pages and not pages[target].find(id=unquote(parts.fragment)):
            yield f"links to {link['href']}, which has no such section"


def page_faults(path, pages, site):
    page = pages[path]
    loaded = [tag["src"] for tag in page.select("[src]")] + [tag["href"] for tag in page.select("link[href]")]
    loaded += [address for style in page.select("style") for address in CSS_ADDRESS.findall(style.text)]
    yield from resource_faults(loaded, path, site)
    yield from (f"loads {tag['src']} as a module, which needs a server" for tag in page.select("[src][type=module]"))
    yield from link_faults(path, pages, site)
    yield from (f"shows the formula {formula.text} as raw LaTeX" for formula in page.select("span.math"))
    yield from (f"shows {image['src'][:60]} with no alt text" for image in page.select("img") if not image.get("alt"))
    for item in page.select("#quarto-sidebar .sidebar-item:not(:has(a))"):
        yield f"has {item.text.strip()} in its sidebar, which leads nowhere"
    if path not in {locate(link["href"], path, site) for link in page.select("#quarto-sidebar a[href]")}:
        yield "is not in the sidebar (nbs/_quarto.yml)"


def faults(site, pages):
    """What is wrong with a built site, one sentence each."""
    found = {path: page_faults(path, pages, site) for path in pages}
    for path in sorted(site.rglob("*.css")):
        found[path] = resource_faults(CSS_ADDRESS.findall(path.read_text(encoding="utf-8")), path, site)
    return [f"{path.relative_to(site).as_posix()} {fault}" for path in found for fault in dict.fromkeys(found[path])]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    build()
    open_from_files(SITE)
    write_search_index(SITE, read_pages(SITE))
    # After the index, which should not hold the text of every frame.
    subprocess.run([sys.executable, "-m", "tools.frames", SITE], cwd=ROOT, check=True)
    if problems := faults(SITE, read_pages(SITE)):
        raise SystemExit("\n".join(problems))
    print(f"Open {SITE.relative_to(ROOT) / 'index.html'}")
