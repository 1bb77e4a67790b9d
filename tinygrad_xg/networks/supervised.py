"""What the networks that learn from labels share: classes, outputs, and stacks of layers."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from .. import nn
from ..core import Tensor, no_grad
from ..estimator import Runner, require_count
from ..estimator.members import require_classes, require_labels
from ..ops import Array


def classes_in(y: Any) -> Array:
    """The different labels in order. There must be two or more."""
    require_labels(np.asarray(y))
    classes = np.unique(y)
    require_classes(classes)
    return classes


class SoftmaxClassifier(ClassifierMixin):
    """For a network whose `_outputs` have a column for each of its `classes_`."""

    classes_: Array
    _outputs: Callable[[Any], Array]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return Tensor(self._outputs(X)).softmax().numpy()

    def predict(self, X: Any) -> Array:
        """The class with the highest output."""
        winners = self._outputs(X).argmax(axis=1)
        return self.classes_[winners]


def layer_sizes(hidden_layer_sizes: Any) -> list[int]:
    """The setting as a list, from one number or several."""
    sizes = np.ravel(hidden_layer_sizes).tolist()
    for size in sizes:
        require_count("each of hidden_layer_sizes", size)
    return list(sizes)


def feed_forward(sizes: list[int], activation: type[nn.Module], dtype: Any) -> nn.Sequential:
    """Linear layers from `sizes[0]` inputs to `sizes[-1]` outputs, with an activation between."""
    layers: list[nn.Module] = []
    for fan_in, fan_out in itertools.pairwise(sizes):
        layers += [nn.Linear(fan_in, fan_out, dtype=dtype), activation()]
    return nn.Sequential(*layers[:-1])


def outputs_of(network: nn.Module, X: Array, width: int) -> Array:
    """The outputs for a table, some rows at a time. A row takes arrays of up to `width` entries."""
    with no_grad():
        return Runner(network, width).map([X])
