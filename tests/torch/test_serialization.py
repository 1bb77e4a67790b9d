import argparse
import io
import zipfile

import pytest

import tinygrad_xg as xg
from tinygrad_xg import torch

nn = torch.nn


class Tied(nn.Module):
    def __init__(self):
        self.embed, self.rnn, self.out = nn.Embedding(5, 4), nn.LSTM(4, 4), nn.Linear(4, 5)
        self.out.weight = self.embed.weight
        self.blocks = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2)
        self.register_buffer("shift", torch.ones(4), persistent=False)

    def forward(self, words):
        return self.out(self.blocks(self.rnn(self.embed(words))[0] + self.shift))


def test_a_whole_model_comes_back_through_a_file_object():
    model, file, words = Tied().eval(), io.BytesIO(), torch.tensor([[1], [3]])
    torch.save(model, file)
    with torch.serialization.safe_globals([Tied, nn.modules.rnn.LSTM]):
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=torch.device("cpu"))
    assert torch.equal(loaded(words), model(words)) and loaded.out.weight is loaded.embed.weight
    assert list(loaded.state_dict()) == list(model.state_dict())
    loaded(words).sum().backward()
    assert all(p.grad is not None for p in loaded.parameters())
    with pytest.raises(ValueError, match="If you trust the file"):
        torch.load(io.BytesIO(file.getvalue()))


def test_a_checkpoint_resumes_and_is_an_ordinary_file_of_ours(tmp_path):
    model, path = nn.Linear(2, 1), tmp_path / "run.pt"
    adam = torch.optim.Adam(model.parameters())
    model(torch.ones(2)).backward()
    adam.step()
    state = {"model": model.state_dict(), "adam": adam.state_dict(), "best": torch.tensor(1.5)}
    torch.save(state, path)
    assert xg.load(path)["best"].item() == 1.5
    other = torch.optim.Adam(nn.Linear(2, 1).parameters())
    other.load_state_dict(torch.load(path, weights_only=True)["adam"])
    assert other.state_dict()["state"][0]["step"].item() == 1


def test_other_values(tmp_path):
    path, options = tmp_path / "x.pt", argparse.Namespace(lr=0.1, dtype=torch.float32)
    torch.save([torch.ones(1, requires_grad=True), (options, "text")], path)
    x, rest = torch.load(path, weights_only=False)
    assert x.requires_grad and rest == (options, "text")


@pytest.mark.parametrize("value", [{1}, lambda: 0, io.BytesIO(), range(2)])
def test_what_cannot_be_saved_leaves_the_old_file(tmp_path, value):
    torch.save(torch.ones(1), path := tmp_path / "x.pt")
    with pytest.raises(TypeError, match="cannot save"):
        torch.save({"value": value}, path)
    assert torch.load(path).tolist() == [1]


def test_a_file_from_pytorch_says_how_to_convert_it(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", b"")
    with pytest.raises(ValueError, match=r"safetensors\.torch\.save_file"):
        torch.load(path)
