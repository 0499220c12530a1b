"""Run the benchmarks. Each function `table_NAME` in a module here yields the rows of the table `MODULE.NAME`."""

import argparse
import importlib
import pkgutil

import benchmarks
from benchmarks.harness import report

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help="modules or tables, such as regression or regression.lasso (default: all)")
parser.add_argument("--save", action="store_true", help="update the tables on the benchmarks page")

if __name__ == "__main__":
    args = parser.parse_args()
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "__main__"]
    for wanted in args.names or modules:
        module_name, _, table_name = wanted.partition(".")
        module = importlib.import_module(f"benchmarks.{module_name}")
        tables = [name.removeprefix("table_") for name in vars(module) if name.startswith("table_")]
        for name in [table_name] if table_name else tables:
            try:
                report(f"{module_name}.{name}", getattr(module, f"table_{name}")(), args.save)
            except FileNotFoundError as missing:
                print(f"Skipped: {missing}")
