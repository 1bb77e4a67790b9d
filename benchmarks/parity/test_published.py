"""On the published weights, our two models give the peers' logits."""

import numpy as np
import pytest
import torch

import tinygrad_xg as xg
from benchmarks.networks import published


@pytest.mark.parametrize("run", [xg.eager, xg.compile])
@pytest.mark.parametrize("name", published.NAMES)
def test_the_logits_agree(name, run):
    x, _ = published.batch(name)
    with torch.no_grad(), xg.no_grad():
        theirs = published.peers_model(name).eval()(torch.tensor(x))
        ours = run(published.script(name)["load"]().eval())(xg.tensor(x))
    np.testing.assert_allclose(
        ours.numpy(), getattr(theirs, "logits", theirs), rtol=1e-4, atol=1e-4
    )
