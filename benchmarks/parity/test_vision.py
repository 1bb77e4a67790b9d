"""Our little of torchvision against torchvision, and PyTorch's own files against `load`."""

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

import tinygrad_xg as xg
from tinygrad_xg import torch as ours

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 20, 31, 3), np.uint8)
TRANSFORMS = [
    ("Resize", 13), ("Resize", (40, 9)), ("CenterCrop", 12), ("CenterCrop", (7, 8)), ("Pad", 2),
    ("Pad", (1, 2), 1), ("Pad", (1, 2, 3, 4), 0, "reflect"), ("RandomHorizontalFlip", 1),
    ("RandomVerticalFlip", 1), ("RandomCrop", (22, 33), 1),
]  # fmt: skip


@pytest.mark.parametrize("case", TRANSFORMS, ids=str)
@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "colour"])
@pytest.mark.parametrize("on_tensors", [False, True])
def test_transforms(case, channels, on_tensors):
    def result(T):
        steps = [getattr(T, case[0])(*case[1:]), T.ToTensor()][:: -1 if on_tensors else 1]
        return T.Compose([*steps, T.Normalize([0.4], [0.3])])(image).numpy()

    image = Image.fromarray(PIXELS[0, :, :, channels])
    with xg.pytorch_mode():
        found = result(ours.vision.transforms)
    np.testing.assert_allclose(found, result(torchvision.transforms), atol=2e-5, strict=True)


@pytest.mark.parametrize("pick", [np.s_[:], np.s_[:, :1], np.s_[0], np.s_[0, 0]])
@pytest.mark.parametrize(
    "layout",
    [{}, {"nrow": 2, "pad_value": 1}, {"normalize": True}, {"normalize": True, "scale_each": True}],
)
def test_make_grid(pick, layout):
    images = (PIXELS.transpose(0, 3, 1, 2) / np.float32(100))[pick]
    theirs = torchvision.utils.make_grid(torch.tensor(images), **layout).numpy()
    found = ours.vision.utils.make_grid(xg.tensor(images), **layout).numpy()
    np.testing.assert_allclose(found, theirs, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", ["MNIST", "FashionMNIST"])
def test_checksums_and_classes(name):
    own, theirs = getattr(ours.vision.datasets, name), getattr(torchvision.datasets, name)
    assert own.checksums == dict(theirs.resources) and own.classes == theirs.classes
    assert own.url == theirs.mirrors[0]


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_is_recognised(tmp_path, zipped):
    torch.save({"w": torch.ones(1)}, tmp_path / "x.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ValueError, match="Convert it"):
        ours.load(tmp_path / "x.pt")
