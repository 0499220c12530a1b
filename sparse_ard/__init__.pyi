from . import explore as explore
from . import plot as plot
from .summary import Summary as Summary
from .embedding.affinity import calibrate_perplexity as calibrate_perplexity
from .embedding.estimator import ClassNeRV as ClassNeRV
from .embedding.quality import embedding_quality as embedding_quality
