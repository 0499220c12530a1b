from . import style as style
from .sweeps import lasso_path as lasso_path
from .sweeps import selection as selection
from .terms import coefficients as coefficients
from .terms import pruning_rounds as pruning_rounds
from .maps import class_map as class_map
from .maps import embedding as embedding
