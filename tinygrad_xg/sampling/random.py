"""Under- and oversampling by choosing rows at random."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..estimator.members import take
from ..ops import Array
from .base import Plan, Sampler


@dataclass(eq=False, repr=False, kw_only=True)
class RandomUnderSampler(Sampler):
    """Keep only some rows of the larger classes. They stay in their order.

    sampling_strategy  "auto" shrinks every class to the size of the smallest. Also "majority", the
                       ratio of the minority to the majority, or a dict of class sizes
    replacement        whether a row may be drawn twice

    After `fit_resample`, `sample_indices_` holds the numbers of the rows that were kept.

    >>> sampler = xg.sampling.RandomUnderSampler(random_state=0)
    >>> sampler.fit_resample([[1], [2], [3], [4]], ["no", "no", "no", "yes"])[1]
    ['no', 'yes']
    """

    adds = False

    replacement: bool = False

    def _resample(self, X: Any, plan: Plan, rng: np.random.Generator) -> tuple[Any, Array]:
        self.sample_indices_ = self._draw(plan, rng)
        return take(X, self.sample_indices_), self.sample_indices_

    def samples(self, y: Any, seeds: list[int]) -> list[Array]:
        """For each seed, the numbers of the rows to keep. The labels are sorted out just once.

        >>> [len(rows) for rows in xg.sampling.RandomUnderSampler().samples([0, 0, 1], [7, 8])]
        [2, 2]
        """
        plan = self._plan(y, y)
        return [self._draw(plan, np.random.default_rng(seed)) for seed in seeds]

    def _draw(self, plan: Plan, rng: np.random.Generator) -> Array:
        kept = [
            rng.choice(rows, size, self.replacement) if label in self.sampling_strategy_ else rows
            for label, rows, size in plan
        ]
        return np.sort(np.concatenate(kept))


class RandomOverSampler(Sampler):
    """Repeat rows of the smaller classes. The copies follow the original rows.

    sampling_strategy  "auto" grows every class to the size of the largest. Also "minority", the
                       ratio of the minority to the majority, or a dict of class sizes

    After `fit_resample`, `sample_indices_` holds the number of each row in the original data.

    >>> xg.sampling.RandomOverSampler().fit_resample([[1], [2], [3]], ["no", "no", "yes"])
    ([[1], [2], [3], [3]], ['no', 'no', 'yes', 'yes'])
    """

    adds = True

    def _resample(self, X: Any, plan: Plan, rng: np.random.Generator) -> tuple[Any, Array]:
        copies = [rng.choice(rows, size - len(rows)) for _, rows, size in plan]
        self.sample_indices_ = np.concatenate([np.arange(X.shape[0]), *copies])
        return take(X, self.sample_indices_), self.sample_indices_
