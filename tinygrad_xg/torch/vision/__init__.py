"""The little of torchvision that courses use."""

from ..modules import lacking
from . import datasets, transforms, utils

__all__ = ["datasets", "transforms", "utils"]
__getattr__ = lacking(__name__)
