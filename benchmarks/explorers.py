"""How quickly the explorers answer their controls."""

import time

import numpy as np
from sklearn.datasets import make_blobs

import sparse_ard as sa


def regression_data(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    true_coef = np.append(rng.standard_normal(20), np.zeros(n_features - 20))
    return X, X @ true_coef + rng.standard_normal(n_rows), true_coef


def cases():
    """Each explorer's name and input, its arguments, and each slider with a change to make just before its drag."""
    for shape in (500, 200), (2000, 500):
        (X, y, true_coef), size = regression_data(*shape), "{:,} × {:,}".format(*shape)
        yield "lasso_path", size, (X, y), {"penalty": ("weights", "ARD")}
        yield "pruning", size, (X, y, true_coef), {"round": None, "threshold": ("rule", "map-greedy")}
    for n_points in 2000, 20_000, 100_000:
        points = make_blobs(n_points, 50, centers=10, cluster_std=6, random_state=0)
        yield "perplexity", f"{n_points:,} × 50", points, {"perplexity": None, "point": ("tradeoff_inter", 0.5)}
    lorenz, flame = sa.datasets.lorenz63(noise=0.05), sa.datasets.kuramoto_sivashinsky(noise=0.1)
    yield "equations", "Lorenz 63", [sa.discover_ode(lorenz.x, lorenz.t)], {"size": None}
    yield "equations", "Kuramoto–Sivashinsky", [sa.discover_pde(flame.u, flame.x, flame.t)], {"size": None}


def positions(slider):
    """The trait that a drag sets, and up to twenty values from one end of the slider to the other."""
    if hasattr(slider, "options"):
        return "index", np.unique(np.linspace(0, len(slider.options) - 1, 20).round().astype(int)).tolist()
    values = np.linspace(slider.min, slider.max, 20)
    values = slider.base**values if hasattr(slider, "base") else values.astype(type(slider.value))
    return "value", np.unique(values).tolist()


def drag(slider):
    """The milliseconds of each move of a drag there and back."""
    trait, values = positions(slider)
    for value in [*values, *values[::-1]]:
        if value != getattr(slider, trait):
            start = time.perf_counter()
            setattr(slider, trait, value)
            yield 1000 * (time.perf_counter() - start)
            time.sleep(0.03)  # As between two moves of a hand, so that the background work is under way


def table_redraw():
    """Time in Python from setting a slider to having the new picture encoded, over a drag there and back.

    Background work (a new method, map or simulation) is started first, and competes with the drag.
    "Opens" is the time until the widget is
    returned, once the kernels are compiled. The target is 60 ms at 500 × 200 and at 2,000 points.
    """
    for name in "lasso_path", "pruning", "perplexity", "equations":
        getattr(sa.explore, name)().wait()
    for name, size, data, sliders in cases():
        start = time.perf_counter()
        explorer = getattr(sa.explore, name)(*data)
        row = {"explorer": name, "input": size, "opens (s)": time.perf_counter() - start}
        for slider, change in sliders.items():
            if change:
                explorer.wait()
                getattr(explorer, change[0]).value = change[1]
            median, slow = np.quantile(list(drag(getattr(explorer, slider))), [0.5, 1])
            yield row | {"slider": slider, "median (ms)": median, "slowest (ms)": slow}
        explorer.close()
