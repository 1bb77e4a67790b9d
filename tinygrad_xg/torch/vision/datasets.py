"""MNIST, Fashion-MNIST and CIFAR-10, in the folders where torchvision keeps them."""

import os
import pickle
from pathlib import Path
from typing import Any, ClassVar
lazy import hashlib
lazy import tarfile
lazy import urllib.request

import numpy as np

from ...atomic import replacing
from ...core import Tensor, wrap
from ...data import Dataset, read_idx
from ...ops import Array
from ..modules import lacking
from .transforms import takes_batches, to_image

__getattr__ = lacking(__name__)


def download(url: str, path: Path, md5: str) -> None:
    """Fetch a file. It appears at `path` only if it has the right checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content = response.read()
    except OSError as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise OSError(f"cannot fetch {url} ({error}). Save a copy of it as {path}.") from None
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise OSError(f"{url} arrived with the wrong checksum. Try again, or save it as {path}.")
    with replacing(path) as draft:
        draft.write_bytes(content)


class _Images(Dataset[Any]):
    """Labelled images. Each comes as Pillow's, unless `transform` makes something else of it."""

    classes: ClassVar[list[str]]
    url: ClassVar[str]
    checksums: ClassVar[dict[str, str]]
    data: Any
    targets: Any

    def __init__(
        self,
        root: str | os.PathLike[str],
        train: bool = True,
        transform: Any = None,
        target_transform: Any = None,
        download: bool = False,
    ) -> None:
        self.root, self.train = Path(root).expanduser(), train
        self.transform, self.target_transform = transform, target_transform
        self.class_to_idx = {name: i for i, name in enumerate(self.classes)}
        self._read(download)

    def _read(self, may_download: bool) -> None:
        raise NotImplementedError

    def _pixels(self, indices: Any) -> Array:
        """These images, with the axes (image, channel, row, column)."""
        images = np.asarray(self.data)[indices]
        return images[:, None] if images.ndim == 3 else np.moveaxis(images, -1, 1)

    def _fetched(self, path: Path, may_download: bool) -> Path:
        if not path.exists():
            if not may_download:
                raise FileNotFoundError(f"there is no {path}. Pass download=True to fetch it.")
            download(self.url + path.name, path, self.checksums[path.name])
        return path

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        image, target = to_image(self._pixels([int(index)])[0]), int(self.targets[index])
        return (
            image if self.transform is None else self.transform(image),
            target if self.target_transform is None else self.target_transform(target),
        )

    def _batch(self, indices: Array) -> list[Tensor] | None:
        """What a loader would make of these samples, or None if it must take them one by one."""
        if self.target_transform or not takes_batches(self.transform):
            return None
        images = self.transform.on_batch(self._pixels(indices))
        if not isinstance(images, Tensor):
            return None
        labels = self.targets
        picked = (
            [labels[i] for i in indices] if type(labels) is list else np.asarray(labels)[indices]
        )
        return [images, Tensor(picked, np.int64)]

    def __repr__(self) -> str:
        part = "training" if self.train else "test"
        return f"{type(self).__name__}: {len(self):,} {part} images in {self.root}"


class MNIST(_Images):
    """Handwritten digits (LeCun, Cortes and Burges), from `root/MNIST/raw`."""

    classes = [  # noqa: RUF012
        f"{i} - {word}"
        for i, word in enumerate("zero one two three four five six seven eight nine".split())  # noqa: SIM905
    ]
    url = "https://ossci-datasets.s3.amazonaws.com/mnist/"
    checksums: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
        "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
        "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
    }
    folder = "MNIST"

    def _read(self, may_download: bool) -> None:
        arrays = []
        for name in self.checksums:
            packed = self.root / self.folder / "raw" / name
            wanted = name.startswith("train" if self.train else "t10k")
            path = packed.with_suffix("")
            # Scripts download once, and then open the other part without asking again.
            if not path.exists() and (wanted or may_download):
                path = self._fetched(packed, may_download)
            arrays += [read_idx(path)] if wanted else []
        self.data, self.targets = wrap(arrays[0]), Tensor(arrays[1], np.int64)


class FashionMNIST(MNIST):
    """Pictures of clothes (Xiao, Rasul and Vollgraf), from `root/FashionMNIST/raw`."""

    classes = [  # noqa: RUF012
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag",
        "Ankle boot",
    ]  # fmt: skip
    url = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
    checksums: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
        "t10k-images-idx3-ubyte.gz": "bef4ecab320f06d8554ea6380940ec79",
        "t10k-labels-idx1-ubyte.gz": "bb300cfdad3c16e7a12a480ee83cd310",
    }
    folder = "FashionMNIST"


class _ArraysOnly(pickle.Unpickler):
    """CIFAR-10 is published as pickles, which need nothing but NumPy's arrays."""

    def find_class(self, module: str, name: str) -> Any:
        reconstruct = np.empty(0).__reduce__()[0]
        known = {"ndarray": np.ndarray, "dtype": np.dtype, "_reconstruct": reconstruct}
        known["_frombuffer"] = np.empty(0).__reduce_ex__(5)[0]
        if module.partition(".")[0] != "numpy" or name not in known:
            raise ValueError(f"this is no file of CIFAR-10: it refers to {module}.{name}")
        return known[name]


class CIFAR10(_Images):
    """Small colour photographs (Krizhevsky), from `root/cifar-10-batches-py`."""

    classes = [  # noqa: RUF012
        "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
    ]  # fmt: skip
    url = "https://www.cs.toronto.edu/~kriz/"
    checksums: ClassVar[dict[str, str]] = {
        "cifar-10-python.tar.gz": "c58f30108f718f92721af3b95e74349a"
    }

    def _read(self, may_download: bool) -> None:
        names = [f"data_batch_{i}" for i in range(1, 6)] if self.train else ["test_batch"]
        paths = [self.root / "cifar-10-batches-py" / name for name in names]
        if not all(path.exists() for path in paths):
            with tarfile.open(self._fetched(self.root / min(self.checksums), may_download)) as tar:
                tar.extractall(self.root, filter="data")
        parts = []
        for path in paths:
            with path.open("rb") as file:
                parts.append(_ArraysOnly(file, encoding="latin1").load())
        pixels = np.concatenate([part["data"] for part in parts]).reshape(-1, 3, 32, 32)
        self.data = np.moveaxis(pixels, 1, -1)
        self.targets = [label for part in parts for label in part["labels"]]
