"""What the benchmarks share: clocks, rows, and the way a table reaches the docs."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

TABLES = Path(__file__).parent.parent / "nbs" / "guide" / "_tables"


def best_time(call, budget=1.0, warm_up=True):
    """The least seconds that `call` took in about `budget` seconds of tries, after one untimed call to compile it."""
    if warm_up:
        call()
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(code, **env):
    """Run Python code in a process of its own. Returns its seconds, its peak memory in GB and what it printed."""
    peak = "\nprint([line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')][0])"
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code + peak], env=os.environ | env, stdout=subprocess.PIPE, text=True, check=True
    )
    seconds = time.perf_counter() - start
    *printed, kilobytes = done.stdout.splitlines()
    return seconds, int(kilobytes) * 1024 / 1e9, "\n".join(printed)


def race(feature, data, ours, peers, **options):
    """One row: our time beside that of the fastest of `peers`, a dict of named calls."""
    seconds = best_time(ours, **options)
    row = {"feature": feature, "input": data, "ours (s)": seconds}
    if peers:
        fastest, name = min((best_time(call, **options), name) for name, call in peers.items())
        row |= {"fastest peer": name, "peer (s)": fastest, "speed-up": fastest / seconds}
    return row


def public_data(name):
    """The path of a public data set, in the folder that SPARSE_ARD_DATA names."""
    if "SPARSE_ARD_DATA" not in os.environ:
        raise FileNotFoundError(f"set SPARSE_ARD_DATA to the folder that holds {name}")
    return Path(os.environ["SPARSE_ARD_DATA"]) / name


def as_text(value):
    if not isinstance(value, float):
        return value
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def report(name, rows, save):
    """Print a table as its rows arrive, and on request write it where the benchmarks page includes it."""
    print(f"\n## {name}", flush=True)
    done = []
    for row in rows:
        print(*map(as_text, row.values()), sep=" | ", file=sys.stderr, flush=True)
        done.append(row)
    table = pd.DataFrame(done, dtype=object).map(as_text).to_markdown(index=False, disable_numparse=True)
    print(table, flush=True)
    if save:
        TABLES.mkdir(parents=True, exist_ok=True)
        (TABLES / f"{name}.md").write_text(table + "\n", encoding="utf-8")
