"""PyTorch's probability distributions, whose parameters are tensors and so can be learned.

>>> logits = xg.zeros(2, requires_grad=True)
>>> xg.distributions.Categorical(logits=logits).log_prob(0).backward()
>>> logits.grad
tensor([ 0.5, -0.5])
"""

from .bernoulli import Bernoulli
from .categorical import Categorical
from .distribution import Distribution
from .kl import kl_divergence, register_kl
from .multinomial import Multinomial
from .normal import Normal
from .uniform import Uniform

__all__ = [
    "Bernoulli", "Categorical", "Distribution", "Multinomial", "Normal", "Uniform", "kl_divergence",
    "register_kl",
]  # fmt: skip
