"""Jacobians, Hessians and their like, all made of backward passes through the ops' own rules."""

from .derivatives import hessian, hvp, jacobian, jvp
from .samples import per_sample_grad
from .vmap import vmap

__all__ = ["hessian", "hvp", "jacobian", "jvp", "per_sample_grad", "vmap"]
