import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_xg as xg
from tinygrad_xg.networks import BPNetwork


def worked_example():
    net = BPNetwork(2, 2, 1, dtype=np.float64)
    net.load_state_dict(
        {"v": [[0.1, 0.2], [0.3, 0.4]], "gamma": [0.5, 0.6], "w": [[0.7], [0.8]], "theta": [0.9]}
    )
    return net


def test_one_step_gives_the_updates_worked_by_hand():
    net = worked_example()
    yhat = net([0.697, 0.460])
    E = net.error(yhat, [1.0])
    E.backward()
    assert_allclose([yhat.item(), E.item()], [0.436405944, 0.158819130], atol=1e-9)
    updates = {
        "v": [[0.001655201, 0.001895858], [0.001092385, 0.001251212]],
        "gamma": [-0.002374750, -0.002720026],
        "w": [[0.005925152], [0.005978474]],
        "theta": [-0.013861922],
    }
    for name, p in net.named_parameters():
        assert_allclose(-0.1 * p.grad.numpy(), updates[name], atol=1e-9)


def test_the_error_of_a_batch_is_the_mean_of_its_samples_errors():
    net = BPNetwork(3, 4, 2, dtype=np.float64)
    X, Y = xg.rand(5, 3).numpy(), xg.rand(5, 2).numpy()
    each = [net.error(net(x), y).item() for x, y in zip(X, Y, strict=True)]
    assert net.error(net(X), Y).item() == pytest.approx(np.mean(each))


def test_parameters_start_between_zero_and_one_in_float32():
    net = BPNetwork(19, 10, 2)
    shapes = {name: p.shape for name, p in net.named_parameters()}
    assert shapes == {"v": (19, 10), "gamma": (10,), "w": (10, 2), "theta": (2,)}
    assert all(p.min() > 0 and p.max() < 1 for p in net.parameters())
    assert net(np.zeros((1, 19))).dtype == np.float32


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="q is 1 or more"):
        BPNetwork(2, 0, 1)
    net = BPNetwork(2, 2, 1)
    with pytest.raises(ValueError, match="takes 2 features"):
        net([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="broadcasting would compare"):
        net.error(net(np.zeros((3, 2))), np.zeros(3))
