"""A short run of each model, on data made here."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_xg as xg

MODELS = Path(__file__).parents[2] / "models"


def load(name):
    return runpy.run_path(str(MODELS / f"{name}.py"))


def stripes(n=128):
    """Images whose class is the height of a bright stripe."""
    y = np.arange(n) % 4
    return (np.arange(784) // 196 == y[:, None]).astype(np.float32), y


def test_lenet():
    script, (X, y) = load("lenet"), stripes()
    model = script["lenet"]()
    assert xg.nn.summary(model).parameters == 61_706
    script["train"](model, X, y, epochs=15)
    assert (xg.predict(model, X).argmax(axis=1) == y).all()


def test_autoencoder():
    script, (X, _) = load("autoencoder"), stripes()
    history = script["train"](script["autoencoder"](), X, epochs=20)
    assert history.loss[-1] < history.loss[0] / 2
    assert script["pca_error"](X, X) < 1e-8


def test_physics_informed():
    script = load("physics_informed")
    u = script["Solution"]()
    script["train"](u, adam_steps=300, lbfgs_steps=100)
    assert script["relative_error"](u) < 1e-4


def test_char_transformer(tmp_path, monkeypatch, capsys):
    text = tmp_path / "text.txt"
    text.write_text("西瓜西西瓜瓜" * 700, encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["char_transformer.py", str(text)])
    load("char_transformer")["main"]()
    words = capsys.readouterr().out.replace(",", "").split()
    assert float(words[5]) < float(words[7])
    assert set(words[8]) == set("西瓜")


@pytest.mark.parametrize("name", ["lenet", "autoencoder", "char_transformer"])
def test_missing_data_gets_a_message(name, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "absent")])
    with pytest.raises(SystemExit):
        load(name)["main"]()
    assert "absent" in capsys.readouterr().err


def test_gpt2_loads_a_folder_and_learns_a_cycle(tmp_path):
    script = load("gpt2")
    config = {"n_embd": 16, "n_head": 2, "n_layer": 1, "n_positions": 64, "vocab_size": 5}
    config["layer_norm_epsilon"] = 1e-5
    original = script["GPT2"](config)
    state = {f"transformer.{k}": x.T if ".c_" in k else x for k, x in original.state_dict().items()}
    xg.save(state, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(config))
    model, tokens = script["load"](str(tmp_path)), np.arange(200) % 5
    assert model(tokens[None, :9]).tolist() == original(tokens[None, :9]).tolist()
    losses = script["tune"](model, tokens, steps=20)
    assert np.mean(losses[-5:]) < np.mean(losses[:5])
    assert len(script["continued"](model, [0, 1], 70)) == 72  # past its longest context


def test_resnet_loads_a_folder_and_is_tuned(tmp_path):
    script, y = load("resnet"), np.arange(8) % 2
    xg.save((original := script["ResNet18"]()).state_dict(), tmp_path / "model.safetensors")
    assert xg.nn.summary(original).parameters == 11_689_512
    model, X = (
        script["load"](str(tmp_path)),
        np.float32(y[:, None, None, None] * np.ones((3, 8, 8))),
    )
    assert (xg.predict(model, X) == xg.predict(original, X)).all()
    with xg.eager():
        losses = script["tune"](model, X, y, steps=4)
    assert losses[-1] < losses[0]
