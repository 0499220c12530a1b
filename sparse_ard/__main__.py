"""`python -m sparse_ard` is the `sparse-ard` command."""

from .cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
