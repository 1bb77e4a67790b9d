"""Gradient clipping and packed sequences, where PyTorch users look for them."""

from ...clipping import clip_grad_norm_, clip_grad_value_
from . import rnn

__all__ = ["clip_grad_norm_", "clip_grad_value_", "rnn"]
