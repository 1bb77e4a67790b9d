import functools
import gzip
import hashlib
import http.server
import pickle
import struct
import tarfile
import threading

import numpy as np
import pytest
from PIL import Image

from tinygrad_xg import torch
from tinygrad_xg.torch.vision import datasets, transforms, utils

PIXELS = np.random.default_rng(0).integers(0, 256, (10, 3, 32, 32), np.uint8)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The data sets' addresses lead to a folder of small files, on a server of our own."""
    (folder := tmp_path / "served").mkdir()
    for name in datasets.MNIST.checksums:
        array = PIXELS[:, 0] if "images" in name else np.arange(10, dtype=np.uint8)
        (folder / name).write_bytes(gzip.compress(idx(array[: 10 if "train" in name else 4])))
    with tarfile.open(folder / "cifar-10-python.tar.gz", "w:gz") as tar:
        for i, name in enumerate([*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]):
            part = {"data": PIXELS[i : i + 2].reshape(2, -1), "labels": [i, i + 1]}
            (folder / name).write_bytes(pickle.dumps(part, 4))
            tar.add(folder / name, f"cifar-10-batches-py/{name}")

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            pass

    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Quiet, directory=folder)
    ) as web:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for kind in (datasets.MNIST, datasets.FashionMNIST, datasets.CIFAR10):
            sums = {x: hashlib.md5((folder / x).read_bytes()).hexdigest() for x in kind.checksums}
            monkeypatch.setattr(kind, "url", f"http://127.0.0.1:{web.server_port}/")
            monkeypatch.setattr(kind, "checksums", sums)
        threading.Thread(target=web.serve_forever, args=[0.01]).start()
        yield folder
        web.shutdown()


def test_one_download_serves_both_parts(served, tmp_path):
    with pytest.raises(FileNotFoundError, match="download=True"):
        datasets.FashionMNIST(tmp_path)
    train = datasets.FashionMNIST(tmp_path, download=True)
    assert len(train) == 10 and len(datasets.FashionMNIST(tmp_path, train=False)) == 4
    assert (tmp_path / "FashionMNIST/raw/train-images-idx3-ubyte.gz").exists()
    image, label = train[3]
    assert np.array_equal(image, PIXELS[3, 0]) and train.classes[label] == "Dress"


@pytest.mark.parametrize("fault", ["wrong checksum", "cannot fetch"])
def test_a_failed_download_leaves_no_file(served, tmp_path, fault):
    file = served / "train-images-idx3-ubyte.gz"
    file.unlink() if fault == "cannot fetch" else file.write_bytes(b"something else")
    with pytest.raises(OSError, match=fault):
        datasets.MNIST(tmp_path, download=True)
    assert not list((tmp_path / "MNIST/raw").iterdir())


def test_cifar(served, tmp_path):
    train = datasets.CIFAR10(tmp_path, transform=transforms.ToTensor(), download=True)
    assert train.data.shape == (10, 32, 32, 3) and train.targets[:4] == [0, 1, 1, 2]
    assert np.allclose(train[1][0].numpy() * 255, PIXELS[1])
    (tmp_path / "cifar-10-batches-py/test_batch").write_bytes(pickle.dumps(range(3)))
    with pytest.raises(ValueError, match="no file of CIFAR-10"):
        datasets.CIFAR10(tmp_path, train=False)


@pytest.mark.parametrize("kind", [datasets.MNIST, datasets.CIFAR10])
@pytest.mark.parametrize("last", [transforms.CenterCrop(20), transforms.Lambda(lambda x: x[0])])
def test_a_batch_is_its_samples_stacked(served, tmp_path, kind, last):
    steps = [transforms.Pad((1, 2)), transforms.Resize(40), transforms.RandomHorizontalFlip(1)]
    steps += [transforms.ToTensor(), transforms.Normalize(0.5, 0.25), last]
    images = kind(tmp_path, transform=transforms.Compose(steps), download=True)
    images.data, images.targets = images.data[2:], images.targets[2:]  # as scripts shorten it
    x, y = next(iter(torch.utils.data.DataLoader(images, batch_size=3)))
    assert torch.equal(x, torch.stack([images[i][0] for i in range(3)]))
    assert y.tolist() == [images[i][1] for i in range(3)] and x.dtype == torch.float32


def test_each_image_of_a_batch_has_its_own_crop_and_flip():
    images = np.broadcast_to(np.arange(9, dtype=np.uint8).reshape(3, 3), (200, 1, 3, 3))
    assert set(transforms.RandomCrop(2).on_batch(images)[:, 0, 0, 0]) == {0, 1, 3, 4}
    assert set(transforms.RandomHorizontalFlip().on_batch(images)[:, 0, 0, 0]) == {0, 2}


def test_misplaced_transforms():
    with pytest.raises(TypeError, match="ToTensor"):
        transforms.Normalize(0, 1)(Image.new("L", (2, 2)))
    with pytest.raises(ValueError, match="1 channel"):
        transforms.Normalize((0.5,) * 3, (0.5,) * 3)(torch.ones(1, 2, 2))


def test_save_image(tmp_path):
    w = torch.tensor([0.0, 2.0, 4.0], requires_grad=True)
    utils.save_image(w.view(3, 1, 1, 1), tmp_path / "x.png", nrow=2, padding=0, normalize=True)
    with Image.open(tmp_path / "x.png") as picture:
        assert np.array(picture)[..., 0].tolist() == [[0, 128], [255, 0]]
