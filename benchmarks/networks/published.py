"""ResNet-18 and distilgpt2: ours from models/, and the peers' from timm and transformers."""

import functools
import runpy
import sys
from pathlib import Path

import numpy as np
lazy import timm
lazy import torch
lazy import transformers
lazy from huggingface_hub import hf_hub_download
lazy from safetensors.torch import load_file

lazy import tinygrad_xg as xg

from ..rows import Measurement
from ..timing import each_call, timed
lazy from .in_xg import warm_up

# transformers does without this package of GPU kernels, which fails to import on Python 3.15.
sys.modules["kernels"] = None

NAMES = {"resnet": "timm/resnet18.a1_in1k", "gpt2": "distilbert/distilgpt2"}


def script(name: str) -> dict:
    return runpy.run_path(str(Path(__file__).parents[2] / "models" / f"{name}.py"))


@functools.cache
def weights(name: str) -> str:
    return hf_hub_download(NAMES[name], "model.safetensors")


def peers_model(name: str):
    """Without dropout, which ours leaves out."""
    state = load_file(weights(name))
    if name == "resnet":
        model = timm.create_model("resnet18")
    else:
        rates = dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0)
        model = transformers.GPT2LMHeadModel(
            transformers.GPT2Config(n_layer=6, use_cache=False, **rates)
        )
        state["lm_head.weight"] = state["transformer.wte.weight"]
    model.load_state_dict({key: state[key] for key in model.state_dict()})
    return model


def batch(name: str) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    if name == "resnet":
        return rng.normal(size=(16, 3, 112, 112)).astype(np.float32), rng.integers(1000, size=16)
    return rng.integers(50_257, size=(2, 64)), rng.integers(50_257, size=128)


def stepper(top, name: str, model, **options):
    x, y = map(top.tensor, batch(name))
    if name == "resnet":
        optimizer = top.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, **options)
    else:
        optimizer = top.optim.AdamW(model.parameters(), lr=1e-5, **options)

    def step() -> float:
        optimizer.zero_grad()
        scores = model(x)
        scores = getattr(scores, "logits", scores)
        loss = top.nn.functional.cross_entropy(scores.reshape(len(y), -1), y)
        del scores
        loss.backward()
        optimizer.step()
        return loss.item()

    model.train()
    return step


def ours(name: str) -> Measurement:
    step = stepper(xg, name, script(name)["load"]())
    results = {"loss": [step(), step()]}
    note = warm_up(lambda _: step())
    return Measurement(each_call(step), results, note=note)


def pytorch(name: str, channels_last: bool = False) -> Measurement:
    model = peers_model(name)
    step = stepper(
        torch,
        name,
        model.to(memory_format=torch.channels_last) if channels_last else model,
        fused=True,
    )
    results = {"loss": [step(), step()]}
    return Measurement(each_call(step), results)


def build(library: str) -> Measurement:
    """Make distilgpt2 with random weights."""
    config = {"n_embd": 768, "n_head": 12, "n_layer": 6, "n_positions": 1024, "vocab_size": 50_257}
    if library == "ours":
        make, config = script("gpt2")["GPT2"], config | {"layer_norm_epsilon": 1e-5}
    else:
        make, config = transformers.GPT2LMHeadModel, transformers.GPT2Config(**config)
    seconds, model = timed(make, config)
    return Measurement([seconds], {"size": sum(p.numel() for p in model.parameters())})
