import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from tinygrad_xg.distance import nearest
from tinygrad_xg.sampling import SMOTE
from tinygrad_xg.sampling.neighbours import neighbours_of


def words(rows, columns, each):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(rows), each), rng.integers(columns, size=rows * each)
    return sparse.csr_array((rng.normal(size=rows * each), places), shape=(rows, columns))


@pytest.mark.parametrize(("offset", "factor"), [(0, 1), (1e12, 1), (-1e12, 1), (0, 1e200)])
def test_sparse_rows_have_the_neighbours_of_dense_ones(offset, factor):
    dense = words(800, 200, 4).toarray()  # more rows than one block has
    dense[:, 7] = offset + np.arange(800) % 3
    dense *= factor
    stored = sparse.csr_array(dense)
    assert (neighbours_of(stored, [], 5) == nearest(dense, k=5)[1]).all()
    assert (stored.toarray() == dense).all()


@pytest.mark.parametrize("count", [3, 150])
def test_a_differing_category_counts_as_the_median_deviation(count):
    numbers, codes = np.random.default_rng(0).normal(size=(300, 3)), np.arange(300) % count
    squares = ((numbers[:, None] - numbers) ** 2).sum(axis=2)
    squares += (codes[:, None] != codes) * np.median(numbers.std(axis=0)) ** 2
    assert (neighbours_of(numbers, [codes], 4) == squares.argsort(axis=1)[:, 1:5]).all()


def test_a_wide_sparse_table_is_never_made_dense():
    X, y = words(2500, 100_000, 30), np.arange(2500) < 1000
    tracemalloc.start()
    SMOTE().fit_resample(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # The class's 1,000 rows use 26,000 columns, which would take 200 MB.
