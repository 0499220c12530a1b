"""States that are held: at a rim, on a floor, or by dry friction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import sparse_ard as sa
from benchmarks.laws import follows
from benchmarks.odes import noisy


class Held(NamedTuple):
    """A system whose last state is kept between two limits, or is a velocity under friction."""

    rates: Callable
    starts: tuple  # Of the run that is seen, and of another
    duration: float
    limits: tuple = (-np.inf, np.inf)
    friction: float = 0.0
    control: Callable | None = None

    def run(self, which, t):
        """By small Euler steps, each followed by the limit or the friction that it ran into."""
        state, states = np.array(self.starts[which], float), []
        for now, step in zip(t, np.gradient(t) / 400, strict=True):
            states.append(state)
            for time in now + step * np.arange(400):
                state = state + step * np.array(self.rates(*state, self.control and self.control(time)))
                state[-1] = np.clip(np.sign(state[-1]) * max(abs(state[-1]) - step * self.friction, 0), *self.limits)
        return np.array(states)


def inflow(t):
    return 3 + 2.5 * np.sin(0.21 * t) + np.cos(0.5 * t)


SYSTEMS = {
    "Growth that meets a cap": Held(lambda x, _: [0.5 * x - 0.004 * x * x], ([4], [40]), 14, (0, 90)),
    "Cooling to a frost guard": Held(lambda x, _: [-0.03 * (x + 10)], ([22], [12]), 60, (5, 99)),
    "A reservoir that spills": Held(lambda x, u: [u - 0.05 * x], ([20], [55]), 90, (0, 62), control=inflow),
    "A store that runs empty": Held(lambda x, u: [u - 3.4 - 0.1 * x], ([9], [2]), 90, (0, 99), control=inflow),
    "A second tank overflows": Held(lambda a, b, _: [-0.1 * a, 0.1 * a - 0.04 * b], ([30, 0], [24, 9]), 40, (0, 12)),
    "A block on a spring": Held(lambda x, v, _: [v, -9 * x - 0.2 * v], ([1, 0], [-0.4, 1]), 12, friction=0.7),
    "A pendulum with a stiff pivot": Held(lambda x, v, _: [v, -6 * np.sin(x)], ([2.2, 0], [1, 0]), 20, friction=0.5),
    "A block that sticks and slips": Held(
        lambda x, v, u: [v, u - 2 * x - v], ([0, 0], [3, 0]), 60, friction=1.2, control=inflow
    ),
}


def table_held():
    for name, system in SYSTEMS.items():
        t = np.linspace(0, system.duration, 200)
        seen, other, controls = system.run(0, t), system.run(1, t), system.control and system.control(t)
        row = {"system": name}
        for noise in 0.005, 0.03:
            results = [sa.discover_ode(noisy(seen, noise, seed), t, controls=controls) for seed in range(5)]
            held = sum(("sign(" if system.friction else "max(") in str(each.terms) for each in results)
            good = sum(follows(lambda x, t, e=each, u=controls: e.simulate(x, t, u), other, t) for each in results)
            row[f"{noise:.1%} noise"] = f"{held}/5, {good}/5"
        yield row
