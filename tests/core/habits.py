"""Programs that run on any library with PyTorch's habits. The peers' suite runs them on PyTorch."""

import numpy as np

VIEWS = [
    lambda t: t[1:],
    lambda t: t[0],
    lambda t: t[..., ::2],
    lambda t: t.transpose(0, -1),
    lambda t: t.reshape(-1),
    lambda t: t.flatten(),
    lambda t: t.unsqueeze(0),
    lambda t: t.contiguous(),
    lambda t: t.detach(),
    lambda t: t.data,
    # PyTorch's copies may keep their input's strides. Ours count as contiguous.
    lambda t: t.contiguous().clone(),
    lambda t: t.contiguous().flip(0),
    lambda t: t.contiguous()[[0]],
    lambda t: t.repeat([1] * t.ndim),
]


def add_in_place(t, k):
    t += k


def set_first(t, k):
    t[0] = k


WRITES = [add_in_place, set_first, lambda t, k: t.mul_(-1), lambda t, k: t.fill_(k)]


def views_and_writes(lib, seed, steps=25):
    """The values of every tensor that is still held, after each of some random actions."""
    rng, seen = np.random.default_rng(seed), []
    held = [lib.tensor(np.arange(24.0).reshape(2, 3, 4))]
    for k in range(steps):
        i, action = rng.integers(len(held)), rng.random()
        if action < 0.1 and len(held) > 1:
            del held[i]
        elif held[i].ndim and held[i].numel():
            if action < 0.6:
                held.append(VIEWS[rng.integers(len(VIEWS))](held[i]))
            else:
                WRITES[rng.integers(len(WRITES))](held[i], k)
        seen.append([t.tolist() for t in held])
    return seen
