from . import style as style
from .sweeps import lasso_path as lasso_path
from .sweeps import selection as selection
from .terms import coefficients as coefficients
from .terms import pruning_rounds as pruning_rounds
