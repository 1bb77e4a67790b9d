"""One-vs-one, one-vs-rest and output codes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from ..core import Tensor
from ..estimator import Runner, require_choice, require_number, seeds
from ..estimator.members import members_have
from ..ops import Array
from . import codes
from .base import CodedClassifier, break_ties, margin


class OneVsOneClassifier(CodedClassifier):
    """A classifier for each pair of classes, and a vote. A tie goes to the largest sum of margins.

    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0], [1], [5], [6], [10], [11]], ["a", "a", "b", "b", "c", "c"]
    >>> xg.multiclass.OneVsOneClassifier(LogisticRegression()).fit(X, y).predict([[5.5]])
    array(['b'], dtype='<U1')
    """

    def _code(self) -> Array:
        return codes.one_vs_one(len(self.classes_))

    def _scores(self, margins: Iterator[Array]) -> Array:
        # There are N(N-1)/2 margins for each row, so they are counted as they come.
        classes = len(self.classes_)
        for i, j, margin_of_j in zip(*np.triu_indices(classes, 1), margins, strict=True):
            if (i, j) == (0, 1):
                votes, confidence = np.zeros((2, classes, len(margin_of_j)))
            votes[i] += margin_of_j <= 0
            votes[j] += margin_of_j > 0
            confidence[i] -= margin_of_j
            confidence[j] += margin_of_j
        return break_ties(votes, confidence).T


class OneVsRestClassifier(CodedClassifier):
    """A classifier for each class against all the others. The most confident wins.

    >>> X, y = [[0, 0], [5, 0], [0, 5]], ["a", "b", "c"]
    >>> model = xg.multiclass.OneVsRestClassifier(xg.networks.BPClassifier(), random_state=0)
    >>> model.fit(X, y).predict_proba([[5, 0]]).round(1)
    array([[0., 1., 0.]])
    """

    def _code(self) -> Array:
        return codes.one_vs_rest(len(self.classes_))

    def _scores(self, margins: Iterator[Array]) -> Array:
        table = _table(margins)
        return table * [-1, 1] if len(self.classes_) == 2 else table

    @available_if(members_have("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Each member's probability of its own class, scaled so that they sum to 1."""
        asked = list(self._asked(X))
        if len(asked) == 1:
            return asked[0][0].predict_proba(asked[0][1])
        p = np.column_stack([model.predict_proba(x)[:, 1] for model, x in asked]).astype(float)
        # Where all say no so firmly that their probabilities underflow, the margins still differ.
        if (lost := p.max(axis=1) < 1e-30).any():
            z = Tensor(np.column_stack([margin(model, x)[lost] for model, x in asked]))
            p[lost] = (-(-z).softplus()).softmax(axis=1).numpy()  # -softplus(-z) = log sigmoid(z)
        return p / p.sum(axis=1, keepdims=True)


@dataclass(eq=False, repr=False, kw_only=True)
class OutputCodeClassifier(CodedClassifier):
    """A classifier for each column of a code. The class whose row is nearest to their outputs wins.

    code       "binary" or "ternary" to generate one, or a matrix of +1, -1 and 0 with a row for
               each class, in sorted order. A row may be written like "+-0"
    code_size  generated columns for each class. By default there are 10 log2(classes) in all, or
               15 log2(classes) if ternary, but never two that pose the same problem
    decoding   "hamming" or "euclidean". A tie goes to the row that the margins agree with most

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> code = ["++", "+-", "-0"]
    >>> model = xg.multiclass.OutputCodeClassifier(DecisionTreeClassifier(), code=code)
    >>> model.fit([[0], [1], [2]], ["a", "b", "c"]).code_distances([[0]])
    array([[0. , 1. , 1.5]])
    """

    code: Any = "binary"
    code_size: float | None = None
    decoding: str = "hamming"

    def _code(self) -> Array:
        require_choice("decoding", self.decoding, ["hamming", "euclidean"])
        if not isinstance(self.code, str):
            code = codes.as_code(self.code)
            codes.require_usable(code, self.classes_.tolist())
            return code
        require_choice("code, unless it is a matrix,", self.code, ["binary", "ternary"])
        classes, ternary = len(self.classes_), self.code == "ternary"
        if self.code_size is None:
            columns = math.ceil((15 if ternary else 10) * math.log2(classes))
        else:
            require_number("code_size", self.code_size, above=True)
            columns = int(self.code_size * classes)
            if columns < (fewest := codes.fewest_columns(classes)):
                raise ValueError(
                    f"code_size={self.code_size} gives {columns} columns, but {classes} classes "
                    f"need at least {fewest} to have different rows. Raise it."
                )
        rng = np.random.default_rng(seeds(self.random_state, 1))
        return codes.random_code(classes, columns, ternary, rng)

    def _steps(self, margins: Array) -> Array:
        """Twice the Hamming distance, or the square of the Euclidean: both are whole numbers."""
        outputs = 2.0 * (margins > 0) - 1
        if self.decoding == "hamming":
            return 2 * codes.hamming(self.code_book_, outputs)
        return codes.squared_euclidean(self.code_book_, outputs)

    def _scores(self, margins: Iterator[Array]) -> Array:
        def scores(block: Array) -> Array:
            return break_ties(-self._steps(block), block @ self.code_book_.T)

        return Runner(scores, max(self.code_book_.shape), compile=False).map([_table(margins)])

    def code_distances(self, X: Any) -> Array:
        """The distance from the members' outputs to each class's row, as in the book's Fig 3.5."""
        steps = self._steps(_table(self._margins(X)))
        return steps / 2 if self.decoding == "hamming" else np.sqrt(steps)


def _table(margins: Iterator[Array]) -> Array:
    """A column for each member. Each stays in one piece, which is far quicker to copy."""
    return np.array(list(margins)).T
