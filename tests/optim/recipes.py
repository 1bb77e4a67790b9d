"""Every optimizer, and a small problem to try it on."""

from functools import partial

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

RECIPES = {
    "SGD": partial(optim.SGD, lr=0.1),
    "momentum": partial(optim.SGD, lr=0.05, momentum=0.9, dampening=0.2),
    "Nesterov": partial(optim.SGD, lr=0.05, momentum=0.9, nesterov=True),
    "Adam": partial(optim.Adam, lr=0.05),
    "AMSGrad": partial(optim.Adam, lr=0.05, amsgrad=True),
    "AdamW": partial(optim.AdamW, lr=0.05),
    "RMSprop": partial(optim.RMSprop, lr=0.01),
    "centered": partial(optim.RMSprop, lr=0.01, momentum=0.5, centered=True),
    "Adadelta": partial(optim.Adadelta, eps=1e-3),
    "Adagrad": partial(optim.Adagrad, lr=0.1, lr_decay=0.01),
    "LBFGS": partial(optim.LBFGS, max_iter=2, history_size=3, line_search_fn="strong_wolfe"),
}
X = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
Y = np.sin(X[:, :2]) + 1


def model_and_optimizer(name, seed=0, width=4):
    xg.manual_seed(seed)
    model = nn.Sequential(nn.Linear(3, width), nn.Tanh(), nn.Linear(width, 2))
    return model, RECIPES[name](model.parameters())


def backward(model, optimizer):
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(X), Y)
    loss.backward()
    return loss


def train(model, optimizer, steps):
    return [optimizer.step(lambda: backward(model, optimizer)).item() for _ in range(steps)]


def values(state):
    """A state dict with its tensors spelt out, so that == compares it to the bit."""
    if isinstance(state, dict):
        return {key: values(x) for key, x in state.items()}
    if isinstance(state, list | tuple):
        return type(state)(map(values, state))
    if isinstance(state, xg.Tensor):
        return state.dtype, state.shape, state.numpy().tobytes()
    return state
