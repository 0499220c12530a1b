from .summary import Summary as Summary
