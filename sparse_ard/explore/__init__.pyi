from .explorer import Explorer as Explorer
from .data import example_points as example_points
from .data import example_table as example_table
from .lasso import lasso_path as lasso_path
from .rounds import pruning as pruning
from .maps import perplexity as perplexity
from .tabs import gallery as gallery
