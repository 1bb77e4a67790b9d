"""Plots of training and of estimators. Each draws on the axes that it is given, or on new ones.

`lang="zh"` labels a plot in Chinese, in the first font of `CHINESE_FONTS` that is installed.
"""

from .bias_variance import bias_variance_curve
from .boundary import decision_boundary
from .canvas import CHINESE_FONTS as CHINESE_FONTS
from .kmeans import kmeans_rounds
from .resampled import resampling
from .som import labelled_map, u_matrix
from .training import gradient_sizes, learning_curves, optimizer_path

__all__ = [
    "bias_variance_curve",
    "decision_boundary",
    "gradient_sizes",
    "kmeans_rounds",
    "labelled_map",
    "learning_curves",
    "optimizer_path",
    "resampling",
    "u_matrix",
]
