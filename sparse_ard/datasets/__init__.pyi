from .problems import RegressionData as RegressionData
from .problems import cosine as cosine
from .problems import gaussian as gaussian
from .problems import linear as linear
