from . import datasets as datasets
from . import explore as explore
from . import plot as plot
from .embedding.affinity import calibrate_perplexity as calibrate_perplexity
from .embedding.estimator import ClassNeRV as ClassNeRV
from .embedding.quality import embedding_quality as embedding_quality
from .regression.classifier import SparseARDClassifier as SparseARDClassifier
from .regression.default import SparseARD as SparseARD
from .regression.estimators import ARD as ARD
from .regression.estimators import STSBL as STSBL
from .regression.path import LassoPath as LassoPath
from .regression.path import WeightedLasso as WeightedLasso
from .regression.path import lasso_path as lasso_path
from .regression.scores import compare as compare
from .regression.scores import support_error as support_error
from .summary import Summary as Summary

__version__: str
from .dynamics.data.differences import finite_diff as finite_diff
from .dynamics.discover import discover_ode as discover_ode
from .dynamics.discover import discover_recurrence as discover_recurrence
from .dynamics.discover_pde import discover_pde as discover_pde
from .dynamics.equations import Equations as Equations
from .dynamics.equations import load_equations as load_equations
from .dynamics.solve.blow_up import BlowUpError as BlowUpError
