from . import explore as explore
from . import plot as plot
from .summary import Summary as Summary
