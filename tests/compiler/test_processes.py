"""Threads, forks, other processors, and memory."""

import gc
import os
import subprocess
import sys
import threading
import tracemalloc
import weakref
from unittest import mock

import llvmlite.binding as llvm
import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import compiler, nn, optim
from tinygrad_xg.compiler import target
from tinygrad_xg.compiler.llvm import machine
from tinygrad_xg.compiler.runtime import driver
from tinygrad_xg.tape import program

TRAIN = """
import hashlib, multiprocessing, sys
import numpy as np, tinygrad_xg as xg
from tinygrad_xg import nn, optim

def train(_=None):
    xg.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(400, 99))
    adam = optim.Adam(model.parameters())
    def step(x, y):
        adam.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        adam.step()
    step, x = xg.compile(step), xg.randn(70, 1, 12, 12).numpy()
    for _ in range(20):
        step(x, np.arange(70) % 3)
    assert "on threads" in step.program()
    long_sums = xg.compile(lambda x: x.T @ x + x.sum())(xg.randn(200_003, 3))
    results = [long_sums, *model.parameters()]
    return hashlib.sha1(b"".join(p.numpy().tobytes() for p in results)).hexdigest()

print(train())
if "fork" in sys.argv:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map(train, [0]))
"""


def run(threads, *args):
    command = [sys.executable, "-c", TRAIN, *args]
    env = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    return subprocess.check_output(command, env=env, text=True, timeout=120).split()


def test_the_same_bits_on_any_number_of_threads_and_in_a_forked_worker():
    digests = run(1) + run(2, *["fork"] * hasattr(os, "fork")) + run(3)
    assert len(digests) >= 3
    assert len(set(digests)) == 1


def test_two_threads_each_train_their_own_model():
    X = np.random.default_rng(0).normal(size=(256, 100))

    def make(seed):
        xg.manual_seed(seed)
        return nn.Sequential(nn.Linear(100, 200), nn.Dropout(), nn.Linear(200, 1))

    def train(model):
        adam = optim.Adam(model.parameters())
        xg.fit(
            model,
            X,
            X[:, :1],
            loss=nn.MSELoss(),
            optimizer=adam,
            epochs=20,
            batch_size=128,
            seed=0,
            compile=True,
        )

    together, alone = [make(0), make(1)], [make(0), make(1)]
    threads = [threading.Thread(target=train, args=[model]) for model in together]
    for thread in threads:
        thread.start()
    for thread, ours, expected in zip(threads, together, alone, strict=True):
        thread.join()
        train(expected)
        np.testing.assert_array_equal(ours[0].weight.numpy(), expected[0].weight.numpy())


def test_the_code_for_arm_assembles():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = target.Target("aarch64-unknown-linux-gnu", "generic", "+neon", 16, 32)
    texts = []

    def assemble(assembly, target):
        module = llvm.parse_assembly(assembly)
        module.verify()
        texts.append(
            llvm.Target.from_triple(arm.triple).create_target_machine().emit_assembly(module)
        )
        raise InterruptedError

    model = nn.Sequential(nn.Linear(9, 20), nn.Tanh(), nn.Linear(20, 3))
    step = xg.compile(lambda x, y: nn.functional.cross_entropy(model(x), y).backward())
    with (
        mock.patch.object(compiler, "host", lambda: arm),
        mock.patch.object(machine, "Library", assemble),
        pytest.raises(InterruptedError),
    ):
        step(np.ones((8, 9)), np.zeros(8, int))
    with pytest.raises(InterruptedError):
        assemble(driver.assembly(arm), arm)
    assert "fmla" in texts[0]


def test_steps_take_no_memory():
    w = xg.zeros(10)
    step = xg.compile(lambda x: w.add_(x).sum())
    step(np.ones(10)), step(np.ones(10))
    tracemalloc.start()
    for _ in range(5000):
        step(np.ones(10))
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 20_000
    assert w.tolist() == [5002] * 10


def test_machine_code_is_given_back(monkeypatch):
    monkeypatch.setattr(machine, "REMEMBERED", 0)
    monkeypatch.setattr(program, "REMEMBERED", 0)
    function = xg.compile(lambda x: x * 0.123456)
    function(xg.ones(321))
    (kernel,) = function._latest().executable.compiled.functions.values()
    library = weakref.ref(kernel.library)
    del kernel
    del function
    gc.collect()
    assert library() is None


def test_programs_of_one_form_share_machine_code_but_no_data():
    def scaled(weights, zero):
        total = xg.zeros(3)

        def step(x):
            total.data += x * weights
            return total / zero

        return xg.compile(step)

    steps = [scaled(np.arange(1.0, 4), 0.0), scaled(np.arange(4.0, 1, -1), 0.0)]
    steps.append(scaled(np.arange(1.0, 4), -0.0))
    results = [step(np.array([1.0, 1, -1])).tolist() for step in steps]
    first, second, third = (step._latest().executable.compiled for step in steps)
    assert first is second is third
    assert results[0] == [np.inf, np.inf, -np.inf] and results[2] == [-np.inf, -np.inf, np.inf]
    assert [step.function.__closure__[0].cell_contents.tolist() for step in steps[:2]] == [
        [1, 2, -3],
        [4, 3, -2],
    ]
