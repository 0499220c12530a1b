"""Give the explorers' pages of a built site a slider that needs no kernel: python tools/frames.py _docs

Each explorer is run on its example and its main slider is moved. The frames take the place of its screenshot, which is
folded away beneath them.
"""

import hashlib
import os
import sys
from html import escape
from pathlib import Path, PurePosixPath

import numpy as np
from bs4 import BeautifulSoup

import sparse_ard as sa

# The explorer and the slider behind each screenshot.
SLIDERS = {
    "lasso": ("lasso_path", "penalty"),
    "pruning": ("pruning", "threshold"),
    "perplexity": ("perplexity", "perplexity"),
    "equations": ("equations", "size"),
}
MOST_FRAMES = 24
FOLDER = "@frames@"  # Stands for the way from a page to the pictures
SCRIPT = """<script>
for (const box of document.querySelectorAll(".frames")) {
  const slider = box.querySelector("input"), frames = [...box.querySelectorAll(".frame")];
  const show = () => {
    frames.forEach((frame, index) => (frame.hidden = index != slider.value));
    box.querySelector("output").value = slider.ariaValueText = frames[slider.value].dataset.value;
  };
  slider.addEventListener("input", show);
  box.addEventListener("focusin", () => box.querySelectorAll("img").forEach((image) => (image.loading = "eager")));
  show();
}
</script>"""


def stops(slider):
    """Values from one end of the slider to the other, with the one at which it opens."""
    if not hasattr(slider, "options"):
        return [float(f"{value:.3g}") for value in slider.base ** np.arange(slider.min, slider.max + 0.1, 0.5)]
    values = [option[1] if isinstance(option, tuple) else option for option in slider.options]
    stride = -(-len(values) // MOST_FRAMES)
    return values[slider.index % stride :: stride]


def slider_html(name, folder):
    """The markup of one explorer's slider and frames, whose pictures are written to `folder`."""

    def address(jpeg):
        file = folder / f"{name}-{hashlib.sha256(jpeg).hexdigest()[:10]}.jpg"
        file.write_bytes(jpeg)
        return f"{FOLDER}/{file.name}"

    function, control = SLIDERS[name]
    explorer = getattr(sa.explore, function)()
    slider = getattr(explorer, control)
    values, frames = stops(slider), []
    first = values.index(slider.value)
    for index, slider.value in enumerate(values):
        explorer.wait()
        explorer.result  # noqa: B018 (raises any error that the picture would only show)
        still = explorer.still(address).replace("<img ", '<img loading="lazy" ')
        frames.append(f'<div class="frame" data-value="{slider.value:g}"{" hidden" * (index != first)}>{still}</div>')
    explorer.close()
    return f"""<div class="frames">
<label style="display: flex; gap: 1em">{escape(slider.description)}
<input type="range" max="{len(values) - 1}" value="{first}" style="flex: 1; min-width: 0">
<output style="min-width: 4em"></output></label>
<style>.frame p {{ margin: 0.3em 0; font-size: 0.9em }} .frame pre {{ white-space: pre-wrap }}</style>
{"".join(frames)}</div>"""


def add_sliders(site):
    folder, made = site / "explore" / "frames", {}
    folder.mkdir(parents=True, exist_ok=True)
    for path in [*site.glob("explore/*.html"), *site.glob("guide/explorers.html")]:
        page = BeautifulSoup(path.read_bytes(), "html.parser")
        if not (screenshots := page.select("img[src*='stills/']")):
            continue
        for screenshot in screenshots:
            name = PurePosixPath(screenshot["src"]).stem
            made[name] = made.get(name) or slider_html(name, folder)
            markup = made[name].replace(FOLDER, Path(os.path.relpath(folder, path.parent)).as_posix())
            details = (screenshot.find_parent(class_="quarto-figure") or screenshot.parent).wrap(
                page.new_tag("details")
            )
            details.insert(0, BeautifulSoup("<summary>As it looks in a notebook</summary>", "html.parser"))
            details.insert_before(BeautifulSoup(markup, "html.parser"))
        page.body.append(BeautifulSoup(SCRIPT, "html.parser"))
        path.write_text(str(page), encoding="utf-8")


if __name__ == "__main__":
    add_sliders(Path(sys.argv[1]))
