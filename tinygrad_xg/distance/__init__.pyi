from .categories import VDM as VDM
from .categories import MinkovDM as MinkovDM
from .metric import minkowski as minkowski
from .neighbours import nearest as nearest
from .neighbours import pairwise as pairwise
