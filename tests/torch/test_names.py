"""The layer's functions and methods, by the idioms that scripts use them in."""

import collections
import importlib

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import torch


def test_tensor_takes_lengths_or_values():
    assert torch.Tensor(2, 3).shape == (2, 3) and torch.Tensor().shape == (0,)
    assert torch.Tensor([2, 3]).dtype == torch.float32
    assert torch.LongTensor(4).dtype == torch.long and torch.LongTensor(4).shape == (4,)
    assert torch.FloatTensor(np.eye(2, dtype=np.int32)).tolist() == [[1, 0], [0, 1]]
    assert torch.Tensor([[torch.tensor(7)]]).long().tolist() == [[7]]


def test_a_shape_gives_lengths_and_another_tuple_values():
    x = torch.zeros(2, 3)
    assert torch.FloatTensor(x.size()).shape == torch.Tensor(x.shape).shape == (2, 3)
    assert torch.LongTensor((2, 3)).tolist() == [2, 3] and x.shape.numel() == 6
    assert torch.Tensor(x.shape[1:]).shape == (3,)


def test_axis_is_another_name_for_dim():
    x = torch.tensor([[1.0, 2.0, 3.0]])
    assert x.std(axis=1).item() == torch.std(x, axis=1).item() == 1
    assert torch.max(x, axis=1)[1].tolist() == x.max(axis=1)[1].tolist() == [2]


def test_the_random_state_can_be_put_back():
    state, first = torch.get_rng_state(), torch.rand(3)
    torch.set_rng_state(state)
    assert torch.equal(torch.rand(3), first)


def test_the_classes_recognise_tensors():
    x = torch.ones(2)
    assert isinstance(x, torch.Tensor) and isinstance(x, torch.FloatTensor)
    assert isinstance(torch.nn.Parameter(x), torch.Tensor | None)
    assert not isinstance(x, torch.LongTensor) and not isinstance(np.ones(2), torch.Tensor)
    assert type(x) == torch.Tensor  # noqa: E721
    assert x.type() == "torch.FloatTensor"
    assert x.type(torch.LongTensor).dtype == x.type(torch.int64).dtype == torch.long


def test_an_accuracy_from_max():
    scores, labels = torch.tensor([[0.1, 0.9], [0.8, 0.2]]), torch.tensor([1, 1])
    correct = 0 + (torch.max(scores.data, 1)[1] == labels).sum()
    assert f"{100 * correct / 2} %" == "50.0 %"


def test_returns_from_a_deque_are_standardised_in_float32():
    returns = torch.tensor(collections.deque([1.0, 2.0, 3.0]))
    assert returns.dtype == torch.float32 and torch.std(returns).item() == 1


def test_making_tensors_with_pytorchs_arguments():
    cpu = torch.device("cpu")
    assert torch.randint(5, (2, 1), dtype=torch.long, device=cpu).shape == (2, 1)
    assert torch.randint(low=3, high=4, size=(1,)).tolist() == [3]
    assert torch.zeros(size=(2, 3), requires_grad=True).requires_grad
    assert torch.arange(end=6, step=2).tolist() == torch.arange(0, 6, 2).tolist() == [0, 2, 4]
    assert torch.linspace(0, end=1, steps=2).tolist() == [0, 1]
    assert torch.full((2,), 1, dtype=torch.float, device=cpu).dtype == torch.float32
    assert torch.normal(5, 0, size=(1,)).tolist() == [5]
    assert torch.normal(torch.zeros(3).double(), 1).dtype == torch.double
    assert torch.randperm(3, dtype=torch.int32).dtype == torch.int32
    assert torch.pow(10, torch.arange(3.0)).tolist() == [1, 10, 100]


def test_a_seed_repeats_and_gives_the_generator():
    first = torch.rand(3, generator=torch.manual_seed(1)).tolist()
    torch.manual_seed(1)
    assert torch.rand(3).tolist() == first


def test_the_default_dtype():
    torch.set_default_dtype(torch.float64)
    assert torch.ones(1).dtype == torch.Tensor(1).dtype == torch.get_default_dtype() == np.float64
    assert torch.nn.Linear(1, 1).weight.dtype == np.float64


def test_in_place_methods_reach_the_base_and_keep_the_graph():
    x = torch.tensor([[1.0, 4.0], [9.0, 16.0]])
    x[1].sqrt_()
    assert x.tolist() == [[1, 4], [3, 4]]
    w = torch.tensor([2.0], requires_grad=True)
    y = (3 * w).pow_(2)
    assert y.unsqueeze_(0) is y and y.shape == (1, 1)
    y.backward()
    assert w.grad.tolist() == [36]


def test_reshaping_in_place_keeps_the_views_in_step():
    x = torch.zeros(2, 3)
    row, column = x[0], x[:, 1]
    x.t_()
    x[1, 0] = 5
    row.unsqueeze_(0)[0, 2] = 7
    assert x.tolist() == [[0, 0], [5, 0], [7, 0]]
    assert row.tolist() == [[0, 5, 7]] and column.tolist() == [5, 0]


def test_a_sparse_product_has_the_dense_ones_values_and_gradients():
    edges = torch.sparse_coo_tensor([[0, 0, 1, 0], [1, 2, 0, 1]], [1.0, 2.0, 3.0, 4.0], (2, 3))
    assert edges.to_dense().tolist() == [[0, 5, 2], [3, 0, 0]]
    w = torch.randn(3, 2, requires_grad=True)
    assert torch.spmm(edges, w).grad_fn.op.name == torch.mm(edges, w).grad_fn.op.name == "sparse_mm"
    assert torch.allclose(torch.spmm(edges, w), edges.to_dense() @ w)
    assert xg.gradcheck(lambda w: torch.sparse.mm(edges, w).tanh(), [w], order=2)
    edges.mul_(0)
    assert not (edges @ w).any()


def test_code_for_a_gpu_takes_its_other_branch():
    assert not (torch.cuda.is_available() or torch.accelerator.is_available())
    assert not (torch.backends.mps.is_available() or torch.ones(1).is_cuda)
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    model = torch.nn.DataParallel(torch.nn.Linear(1, 1, bias=False)).to(torch.device("cpu"))
    optimizer, before = torch.optim.SGD(model.parameters(), lr=1), model.module.weight.item()
    scaler, x = torch.cuda.amp.GradScaler(), torch.ones(1).to("cpu", non_blocking=True)
    with torch.autocast("cuda", dtype=torch.bfloat16):
        scaler.scale(model(x)).backward()
    scaler.step(optimizer)
    assert model.module.weight.item() == pytest.approx(before - 1)
    assert x.device.type == "cpu" and x.device == torch.device("cpu")


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: torch.jit, "no torch.jit. Leave it out"),
        (lambda: torch.nn.Bilinear3d, "no torch.nn.Bilinear3d. Write it as an nn.Module"),
        (lambda: torch.vision.models, "no torchvision.models. Define"),
        (lambda: importlib.import_module("tinygrad_xg.torch.fft"), "no torch.fft. Wrap"),
        (lambda: exec("from tinygrad_xg.torch.optim import Lion"), "no torch.optim.Lion. Use SGD"),
        (lambda: torch.optim.lr_scheduler.Sawtooth, "for LambdaLR"),
        (lambda: torch.onnx.export(None), "no torch.onnx.export"),
        (lambda: torch.ones(1, dtype=torch.bfloat16), "no bfloat16"),
        (lambda: torch.ones(1).to(torch.bfloat16), "no bfloat16"),
        (lambda: torch.ones(1, device="cuda"), "cpu"),
        (lambda: torch.ones(1).to(torch.device("cuda", 0)), "cpu"),
        (lambda: torch.nn.ReLU().cuda(), "no CUDA"),
        (lambda: torch.autocast("cpu"), "no mixed precision"),
        (lambda: torch.exp(torch.ones(1), out=torch.ones(1)), "no out="),
        (lambda: torch.ones(2)[torch.ByteTensor([1, 0])], "mask"),
        (lambda: torch.ones(2).__setitem__(torch.ByteTensor([1, 0]), 5), "mask"),
        (lambda: torch.zeros(1, layout=1), "layout"),
        (lambda: torch.logspace(0, 1, 2, layout=1), "layout"),
    ],
)
def test_what_is_lacking_says_so(attempt, words):
    with pytest.raises(Exception, match=words):
        attempt()
