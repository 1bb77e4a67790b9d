import pytest

import tinygrad_xg as xg


@pytest.fixture(autouse=True, params=["NumPy", "PyTorch"])
def _in_both_modes(request):
    with xg.pytorch_mode(request.param == "PyTorch"):
        yield
