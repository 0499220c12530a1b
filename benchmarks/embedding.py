"""ClassNeRV beside supervised UMAP, openTSNE and scikit-learn's t-SNE, each with its defaults and every core."""

import gzip
import os
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._utils import _binary_search_perplexity
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import KNeighborsClassifier

import sparse_ard as sa
from benchmarks.harness import best_time, in_new_process, race

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))  # Debian's dataset-fashion-mnist


def fashion(part="train"):
    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, -1, header)

    return read("images-idx3", 16).reshape(-1, 784).astype(np.float32), read("labels-idx1", 8)


@cache
def fashion_components():
    X, y = fashion()
    return PCA(50, random_state=0).fit_transform(X), y


def class_nerv(X, y):
    return sa.ClassNeRV().fit(X, y)


def supervised_umap(X, y):
    import umap

    with warnings.catch_warnings(action="ignore"):
        return umap.UMAP().fit(X, y)  # With a seed it would use one core


def open_tsne(X, y):
    from openTSNE.sklearn import TSNE as OpenTSNE

    return OpenTSNE(n_jobs=-1, random_state=0).fit(X)


def scikit_learn_tsne(X, y):
    return TSNE(n_jobs=-1, random_state=0).fit(X)


MAPPERS = {"ClassNeRV": class_nerv, "supervised UMAP": supervised_umap, "openTSNE": open_tsne}


@cache
def compile_mappers():
    X, y = fashion("t10k")
    for mapper in class_nerv, supervised_umap:
        for n in 300, 4200:  # Each has other code for large data
            mapper(X[:n], y[:n])


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def scores(X, positions):
    quality = sa.embedding_quality(X, np.asarray(positions))
    values = {**quality, "quality": (quality.trustworthiness + quality.continuity) / 2}
    return {name: f"{value:.4f}" for name, value in values.items()}


def compare(name, X, y, mappers):
    compile_mappers()
    times = {}
    for method, mapper in mappers.items():
        model, times[method] = timed(partial(mapper, X, y))
        row = {"data": name, "method": method, "seconds": times[method], "× ours": times[method] / times["ClassNeRV"]}
        yield row | scores(X, model.embedding_)


def table_maps():
    """One fit each, after compilation. Quality is the mean of trustworthiness and continuity at 32 neighbours.
    The two t-SNEs do not see the labels. The images are Fashion-MNIST's test set, at all 784 pixels."""
    mappers = MAPPERS | {"scikit-learn t-SNE": scikit_learn_tsne}
    yield from compare("1,797 digits", *load_digits(return_X_y=True), mappers)
    X, y = fashion("t10k")
    for n in 5000, 10_000:
        yield from compare(f"{n:,} images", X[:n], y[:n], mappers)


def table_large():
    """Fashion-MNIST's 60,000 training images on 50 principal components, one fit each, scored at 2,000 of the points.
    scikit-learn's t-SNE, the slowest at 10,000 points, is not run above that."""
    yield from compare("60,000 images", *fashion_components(), MAPPERS)


def table_methods():
    """The two methods on the last 8,000 of Fashion-MNIST's training images, on 50 principal components."""
    X, y = (part[-8000:] for part in fashion_components())
    class_nerv(X[:3100], y[:3100])
    for method in "exact", "neighbors":
        positions, seconds = timed(partial(sa.ClassNeRV(method=method).fit_transform, X, y))
        yield {"method": method, "seconds": seconds} | scores(X, positions)


SIMULATION = """
import time
import numpy as np, sparse_ard as sa
rng = np.random.default_rng(0)
y, X = rng.integers(20, size={n}), rng.normal(0, 0.3, ({n}, 50))
for label in range(20):
    X[y == label] += rng.normal(size=50) + rng.normal(size=(np.sum(y == label), 6)) @ rng.normal(0, 0.4, (6, 50))
sa.ClassNeRV().fit(X[:3100], y[:3100])
start = time.perf_counter()
model = sa.ClassNeRV().fit(X, y)
fitted = time.perf_counter()
quality = model.quality()
print(fitted - start, time.perf_counter() - fitted, quality.trustworthiness, quality.continuity)
"""


def table_million():
    """Twenty simulated classes in 50 dimensions, each a noisy six-dimensional cloud. Each size runs in a process of
    its own, whose peak memory includes the data."""
    for n in 100_000, 300_000, 1_000_000:
        _, gigabytes, printed = in_new_process(SIMULATION.format(n=n))
        seconds, scoring, trust, continuity = map(float, printed.split())
        row = {"points": f"{n:,}", "fit (s)": seconds, "µs a point": 1e6 * seconds / n, "peak GB": gigabytes}
        yield row | {"quality() (s)": scoring, "trustworthiness": trust, "continuity": continuity}


def table_transform():
    """New Fashion-MNIST images, on 50 principal components, placed on a map of 5,000 others. Accuracy is that of a vote
    among the 10 nearest fitted points on the map."""
    X, y = fashion_components()
    old, new = slice(20_000, 25_000), slice(25_000, 27_000)
    for method, mapper in MAPPERS.items():
        model = mapper(X[old], y[old])
        voter = KNeighborsClassifier(10).fit(model.embedding_, y[old])
        accuracy = voter.score(model.transform(X[new]), y[new])
        seconds = {f"{n:,} points (s)": best_time(partial(model.transform, X[new][:n]), 0.5, False) for n in (20, 2000)}
        yield {"method": method, **seconds, "accuracy": accuracy}


def table_features():
    """On Fashion-MNIST's 50 principal components. The peers are scikit-learn's `trustworthiness`, called both ways
    round, and the bisection inside its t-SNE, given all distances."""

    def both_ways(X, positions):
        return trustworthiness(X, positions, n_neighbors=32), trustworthiness(positions, X, n_neighbors=32)

    def bisection(X):
        return _binary_search_perplexity(euclidean_distances(X, squared=True), 32, 0)

    for n in 500, 5000:
        X, size = fashion_components()[0][30_000:][:n], f"{n:,} × 50"
        peer = {"scikit-learn": partial(both_ways, X, X[:, :2])}
        yield race("embedding_quality", size, partial(sa.embedding_quality, X, X[:, :2]), peer)
        peer = {"scikit-learn": partial(bisection, X)}
        yield race("calibrate_perplexity", size, partial(sa.calibrate_perplexity, X, 32), peer)
    X, y = (part[30_000:30_500] for part in fashion_components())
    frame, names = pd.DataFrame(X).add_prefix("pc"), pd.Series(y).astype(str)
    peers = {
        name: partial(mapper, frame, y) for name, mapper in (("UMAP", supervised_umap), ("t-SNE", scikit_learn_tsne))
    }
    yield race("ClassNeRV on a DataFrame", "500 × 50", partial(class_nerv, frame, names), peers)


def table_first_fit():
    """A new process that imports a package and maps the digits. The first run has an empty cache of compiled code."""
    data = "from sklearn.datasets import load_digits\nX, y = load_digits(return_X_y=True)\n"
    fits = {
        "ClassNeRV": "import sparse_ard as sa; sa.ClassNeRV().fit(X, y)",
        "supervised UMAP": "import umap; umap.UMAP().fit(X, y)",
        "scikit-learn t-SNE": "from sklearn.manifold import TSNE; TSNE(n_jobs=-1).fit(X)",
    }
    for method, fit in fits.items():
        with tempfile.TemporaryDirectory() as folder:
            first, later = (
                in_new_process(data + fit, NUMBA_CACHE_DIR=folder, PYTHONWARNINGS="ignore")[0] for _ in range(2)
            )
        yield {"method": method, "first run (s)": first, "later runs (s)": later}
