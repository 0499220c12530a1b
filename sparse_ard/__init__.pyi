from .summary import Summary as Summary
from . import plot as plot
