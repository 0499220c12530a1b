"""Systems of ODEs written as text and simulated without the package: chaotic ones, textbook laws, and ODEBench."""

import json
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import sympy
from scipy.integrate import solve_ivp
from scipy.signal import welch

from benchmarks.harness import public_data


@dataclass(frozen=True)
class System:
    name: str
    rates: tuple  # Of x0, x1, …, which may be written x, y, z and w
    starts: tuple
    duration: float = 10.0

    @cached_property
    def symbols(self):
        return sympy.symbols(f"x:{len(self.rates)}")

    @cached_property
    def expressions(self):
        return [sympy.sympify(rate, dict(zip("xyzw", self.symbols, strict=False))) for rate in self.rates]

    @cached_property
    def _function(self):
        return sympy.lambdify(self.symbols, self.expressions)

    def rates_at(self, points):
        return np.column_stack([np.broadcast_to(each, len(points)) for each in self._function(*points.T)])

    @cached_property
    def terms(self):
        """As `Equations.terms`, or None if the system is not a polynomial."""
        if not all(each.is_polynomial(*self.symbols) for each in self.expressions):
            return None
        sums = [sympy.expand(each).as_coefficients_dict() for each in self.expressions]
        return {
            f"{symbol}'": {str(term).replace("**", "^"): float(coef) for term, coef in terms.items()}
            for symbol, terms in zip(self.symbols, sums, strict=True)
        }

    def solve(self, start, t, tolerance=1e-10):
        options = {"rtol": tolerance, "atol": tolerance}
        return solve_ivp(lambda _, x: self._function(*x), t[[0, -1]], start, "DOP853", t, **options).y.T

    @cache  # noqa: B019
    def run(self, n_samples, which=0):
        t = np.linspace(0, self.duration, n_samples)
        return self.solve(self.starts[which], t), t

    @cached_property
    def ten_periods(self):
        """300 samples on the attractor, over ten periods of the mean frequency of its fastest variable."""
        t = np.linspace(0, self.duration, 8000)
        x = self.solve(self.starts[0], t, 1e-7)[2000:]
        frequency, power = welch(x, 1 / t[1], nperseg=2000, axis=0)
        t = np.linspace(0, 10 / np.max(frequency @ power / power.sum(axis=0)), 300)
        return self.solve(x[0], t), t


def _systems(table):
    return [System(name, tuple(rates.split(", ")), (start,), duration) for name, rates, start, duration in table]


# Most are named after those who published them. The second ten were not looked at while the method was built.
CHAOTIC = _systems(
    [
        ("Lorenz", "10*(y - x), x*(28 - z) - y, x*y - 8*z/3", (1, 1, 20), 60),
        ("Rössler", "-y - z, x + 0.2*y, 0.2 + z*(x - 5.7)", (1, 1, 0), 400),
        ("Chen", "35*(y - x), -7*x - x*z + 28*y, x*y - 3*z", (-3, 2, 20), 40),
        ("Halvorsen", "-1.4*x - 4*y - 4*z - y^2, -1.4*y - 4*z - 4*x - z^2, -1.4*z - 4*x - 4*y - x^2", (-5, 0, 0), 100),
        ("Rucklidge", "-2*x + 6.7*y - y*z, x, y^2 - z", (1, 0, 4.5), 300),
        ("Sprott B", "y*z, x - y, 1 - x*y", (0.05, 0.05, 0.05), 400),
        ("Arneodo", "y, z, 5.5*x - 3.5*y - z - x^3", (0.2, 0.2, -0.75), 250),
        ("Lorenz 84", "-y^2 - z^2 - 0.25*x + 2, x*y - 4*x*z - y + 1, 4*x*y + x*z - z", (1, 1, 1), 120),
        ("Rikitake", "-x + y*z, -y + x*(z - 1), 1 - x*y", (1, 0, 0.5), 400),
        ("Lorenz-Stenflo", "2*(y - x) + 1.5*w, x*(26 - z) - y, x*y - 0.7*z, -x - 2*w", (1, 1, 20, 1), 120),
        ("Lü", "36*(y - x), 20*y - x*z, x*y - 3*z", (1, 1, 20), 40),
        ("Shimizu-Morioka", "y, x - 0.75*y - x*z, x^2 - 0.45*z", (0.1, 0.1, 0.1), 600),
        ("Burke-Shaw", "-10*(x + y), y - 10*x*z, 10*x*y + 13", (0.6, 0, 0), 50),
        ("Genesio-Tesi", "y, z, -x - 1.1*y - 0.44*z + x^2", (0.1, 0.1, 0.1), 400),
        ("Dadras", "y - 3*x + 2.7*y*z, 1.7*y - x*z + z, 2*x*y - 9*z", (1.1, 2.1, -2), 150),
        ("Nosé-Hoover", "y, y*z - x, 1 - y^2", (0, 5, 0), 300),
        ("Moore-Spiegel", "y, z, -z - (20*x^2 - 14)*y - 6*x", (0.2, 0, 0), 150),
        ("Sprott F", "y + z, 0.5*y - x, x^2 - z", (0.05, 0.05, 0.05), 400),
        ("Sprott M", "-z, -x^2 - y, 1.7*(1 + x) + y", (0.05, 0.05, 0.05), 300),
        ("Hénon-Heiles", "z, w, -x - 2*x*y, -y - x^2 + y^2", (0, -0.15, 0.48, 0), 400),
    ]
)


# None of these is in ODEBench.
TEXTBOOK = _systems(
    [
        ("Radiative cooling", "-1e-10*(x^4 - 300^4)", (900,), 100),
        ("Von Bertalanffy's growth", "1.2*x^(2/3) - 0.3*x", (0.5,), 50),
        ("Haldane's substrate inhibition", "-2*x/(1 + x + x^2/5)", (10,), 15),
        ("Richards' growth", "0.8*x*(1 - sqrt(x/50))", (1,), 20),
        ("A capacitor across a diode", "-0.01*(exp(x/0.1) - 1)", (0.4,), 10),
        ("Monod's chemostat", "0.3*(5 - x) - 1.6*x*y/(1.5 + x), 0.8*x*y/(1.5 + x) - 0.3*y", (5, 0.05), 30),
        ("Rosenzweig-MacArthur", "x*(1 - x/4) - x*y/(1 + x), 0.6*x*y/(1 + x) - 0.3*y", (2, 1), 60),
        ("Goodwin's oscillator", "1/(1 + z^10) - 0.3*x, x - 0.3*y, y - 0.3*z", (0.1, 0.2, 0.5), 50),
        ("A genetic toggle", "4/(1 + y^2) - x, 3/(1 + x^2) - y", (5, 5), 15),
        ("Two tanks", "0.5 - 0.4*sqrt(x), 0.4*sqrt(x) - 0.3*sqrt(y)", (6, 0.2), 40),
        ("A spring with dry friction", "y, -x - 0.1*sign(y)", (3, 0), 20),
        ("Toda's oscillator", "y, exp(-x) - 1 - 0.1*y", (3, 0), 30),
        ("Kepler's radial motion", "y, 1/x^3 - 1/x^2", (0.65, 0), 25),
        ("Ricker's recruitment", "3*x*exp(-x/20) - 0.5*x", (0.5,), 8),
        ("Two phase oscillators", "1 + 0.4*sin(y - x), 2.1 + 0.4*sin(x - y)", (0, 1), 20),
    ]
)


def _chain(a, b, c, d, e, f):
    grazing, hunting = f"{a}*x*y/(1 + {b}*x)", f"{c}*y*z/(1 + {d}*y)"
    return f"x*(1 - x) - {grazing}, {grazing} - {hunting} - {e}*y, {hunting} - {f}*z"


SATURATING = _systems(
    [
        ("Hastings-Powell, chaotic", _chain(5, 3, 0.1, 2, 0.4, 0.01), (0.8, 0.2, 8), 300),
        ("Hastings-Powell, periodic", _chain(5, 2.2, 0.1, 2, 0.4, 0.01), (0.5, 0.3, 6), 300),
        ("A faster food chain", _chain(4, 4, 1, 3, 0.3, 0.08), (0.7, 0.2, 0.3), 120),
        (
            "Nutrient, phytoplankton and zooplankton",
            "0.1*(4 - x) - x*y/(0.8 + x), x*y/(0.8 + x) - 0.7*y*z/(1.2 + y) - 0.1*y, 0.5*y*z/(1.2 + y) - 0.15*z",
            (3, 0.3, 0.2),
            120,
        ),
        ("An enzyme cascade", "-2*x/(3 + x), 2*x/(3 + x) - 1.2*y/(1 + y), 1.2*y/(1 + y) - 0.2*z", (12, 0.1, 0.1), 25),
        ("A loop with saturating decay", "2/(1 + z^2) - 0.2*x, x - 0.5*y, y - 3*z/(0.5 + z)", (0.2, 0.2, 0.2), 60),
    ]
)


@cache
def odebench():
    """The 63 systems of d'Ascoli et al., each with two starts."""
    entries = json.loads(public_data("odebench.json").read_text())
    return [System(str(each["id"]), tuple(each["rates"]), tuple(map(tuple, each["starts"]))) for each in entries]


def is_exact(found, terms):
    return terms is not None and {lhs: set(each) for lhs, each in found.terms.items()} == {
        lhs: set(each) for lhs, each in terms.items()
    }


def follows(simulate, x, t):
    """Whether a simulation from the true start has R² above 0.9, pooled over the states."""
    try:
        return bool(np.sum((simulate(x[0], t) - x) ** 2) < 0.1 * np.sum((x - x.mean(axis=0)) ** 2))
    except (ArithmeticError, RuntimeError, ValueError):  # It blew up, or wants a velocity
        return False


def is_the_law(rates, system, tolerance=1e-3):
    """Whether each right-hand side is right, on the points of every run with each coordinate moved by up to 30 %."""
    points = np.vstack([system.run(150, which)[0] for which in range(len(system.starts))])
    points = points * np.random.default_rng(0).uniform(0.7, 1.3, points.shape)
    with np.errstate(all="ignore"):
        true = system.rates_at(points)
        defined = np.isfinite(true).all(axis=1)
        try:
            errors = np.linalg.norm(rates(points[defined]) - true[defined], axis=0)
        except ValueError:
            return False
    return bool(np.all(errors < tolerance * np.linalg.norm(true[defined], axis=0)))
