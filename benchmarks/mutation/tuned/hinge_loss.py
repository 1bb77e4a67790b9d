"""A multiclass hinge loss, with its gradient as a second function that loops and branches."""

import numpy as np


def loss(W, X, y, strength):
    scores = X @ W
    margins = np.maximum(0, scores - scores[np.arange(len(y)), y, None] + 1)
    return (margins.sum() - len(y)) / len(y) + strength * np.sum(W * W) / 2


# Backward
def gradient(W, X, y, strength):
    dW = np.zeros(W.shape)
    for i in range(X.shape[0]):
        s = X[i].dot(W)
        # or: s = X.mean(axis=0).dot(W)
        for j in range(W.shape[1]):
            # or: for j in range(y[i], W.shape[1]):
            margin = s[j] - s[y[i]] + 1
            # or: margin = s[j] - s.max() + 0.5
            if j != y[i] and margin > 0:
                # or: if j == np.argmax(s):
                dW[:, j] += X[i]
                # or: dW[:, j] += margin * X[i] + W[:, j]
                dW[:, y[i]] -= X[i]
                # or: dW[:, y[i]] = -X.sum(axis=0)
    dW /= X.shape[0]
    # or: dW /= np.linalg.norm(dW)
    dW += strength * W
    # or: dW += strength * np.sum(W * W)
    return dW


# End
def case(normal):
    return (
        loss,
        [normal(4, 3), normal(6, 4), np.array([0, 2, 1, 1, 2, 0]), 0.3],
        {"gradient": gradient},
    )


def gradients(inputs, normal):
    return [gradient(*inputs)]
