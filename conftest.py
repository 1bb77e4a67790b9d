"""Settings that the tests and the docstring examples share."""

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import tinygrad_xg as xg
from tinygrad_xg import torch

xg.pytorch_mode(False)  # That import has turned it on.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seed_and_names(doctest_namespace, request):
    xg.manual_seed(0)
    doctest_namespace.update(np=np, xg=xg, nn=xg.nn, optim=xg.optim, F=xg.nn.functional)
    doctest_namespace.update(torch=torch, vision=torch.vision)
    with xg.pytorch_mode("torch" in request.path.relative_to(request.config.rootpath).parts):
        yield
