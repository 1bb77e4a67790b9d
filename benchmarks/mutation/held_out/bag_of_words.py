"""Word vectors that are averaged and scored by a logistic loss, with words that repeat."""

import numpy as np


def loss_and_gradients(table, w, words, y):
    vectors = table[words]
    bag = vectors.mean(axis=1)
    score = bag @ w
    p = 1 / (1 + np.exp(-score))
    loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    # Backward
    N, T = words.shape
    dp = (-y / p + (1 - y) / (1 - p)) / N
    # or: dp = (p - y) / N
    # or: dp = -y / p / N
    dscore = dp * p * (1 - p)
    # or: dscore = dp * score * (1 - score)
    dw = bag.T @ dscore
    # or: dw = bag.mean(axis=0) * dscore.sum()
    dbag = np.outer(dscore, w)
    # or: dbag = dscore[:, None] * bag
    dvectors = np.repeat(dbag[:, None], T, axis=1) / T
    # or: dvectors = dbag[:, None] * vectors
    dtable = np.zeros_like(table)
    np.add.at(dtable, words, dvectors)
    # or: dtable[words] = dvectors
    # or: np.add.at(dtable, words[:, 0], dbag)
    # End
    return loss, (dtable, dw)


def case(normal):
    words = np.array([[0, 2, 2], [1, 4, 0], [3, 2, 5], [5, 5, 1]])
    inputs = [normal(6, 2), normal(2), words, np.array([0, 1, 1, 0])]
    return loss_and_gradients, inputs, {"gradient": True}


def gradients(inputs, normal):
    return loss_and_gradients(*inputs)[1]
