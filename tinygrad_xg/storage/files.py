"""Writing a dict to a file, whole or not at all, and reading it back."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, deserialize, safe_open
from safetensors.numpy import save_file

from ..atomic import replacing
from ..core import wrap
from ..ops import Array
from .structure import put_together, take_apart

FORMAT_VERSION = 1
# The keys of the metadata
_VERSION, _OUTLINE, _CHECKSUM = "tinygrad_xg.version", "tinygrad_xg.outline", "tinygrad_xg.crc32"
_READABLE = {"BOOL", "F16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64"}


def save(state: Mapping[Any, Any], path: str | os.PathLike[str]) -> None:
    """Write a dict, such as a `state_dict`, to a safetensors file.

    It may hold tensors, arrays, numbers, strings and None, also in lists, tuples and dicts. A file
    that was at `path` stays whole until the new one is, even if the process is killed.

    >>> path = getfixture("tmp_path") / "model.safetensors"
    >>> xg.save(nn.Linear(3, 2).state_dict(), path)
    >>> xg.load(path)["weight"].shape
    (2, 3)
    """
    if not isinstance(state, Mapping):
        raise TypeError(
            f"the first argument must be a dict, not a {type(state).__name__}. "
            "Write xg.save(model.state_dict(), path)."
        )
    arrays: dict[str, Array] = {}
    outline = json.dumps(take_apart(state, "", arrays), separators=(",", ":"))
    metadata = {_VERSION: str(FORMAT_VERSION), _OUTLINE: outline}
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata | {_CHECKSUM: _checksum(outline, arrays)})
        except SafetensorError as error:
            raise OSError(str(error)) from None


def _checksum(outline: str, arrays: dict[str, Array]) -> str:
    crc = zlib.crc32(outline.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {list(array.shape)}".encode(), crc)
        crc = zlib.crc32(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data, crc)
    return f"{crc:08x}"


def load(path: str | os.PathLike[str]) -> dict[Any, Any]:
    """Read what `save` wrote, or any safetensors file. Arrays come back as tensors.

    >>> path = getfixture("tmp_path") / "run.safetensors"
    >>> xg.save({"w": np.ones(2), "epoch": 3}, path)
    >>> xg.load(path)
    {'w': tensor([1., 1.]), 'epoch': 3}
    """
    with open(path, "rb"):  # Python's own errors name a missing or unreadable file best.
        pass
    try:
        # Opening compares the header with the length of the file, and allocates nothing large.
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_version(path, metadata.get(_VERSION, "1"))
            arrays = _arrays(path, file)
    except SafetensorError as error:
        raise ValueError(
            f"{path} is cut short, is damaged, or is not a safetensors file ({error}). "
            "A file from torch.save must be written again, with safetensors.torch.save_file."
        ) from None
    checksum = metadata.get(_CHECKSUM)  # Older files have none, nor have those of other programs.
    if checksum is not None and checksum != _checksum(metadata.get(_OUTLINE, ""), arrays):
        raise ValueError(f"{path} is damaged: it has changed since it was saved. Use another copy.")
    if _OUTLINE not in metadata:
        # PyTorch's save_model stores tied weights once, and puts their other names in the metadata.
        tied = {name: arrays[kept].copy() for name, kept in metadata.items() if kept in arrays}
        return {name: wrap(array) for name, array in (tied | arrays).items()}
    try:
        state = put_together(json.loads(metadata[_OUTLINE]), arrays)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} has damaged metadata: {error}") from None
    if not isinstance(state, dict):
        raise ValueError(f"{path} has damaged metadata: it describes no dict")
    return state


def _check_version(path: Any, version: str) -> None:
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ValueError(
            f"{path} has format version {version!r:.20}, and this tinygrad_xg reads versions up to "
            f"{FORMAT_VERSION}. Upgrade tinygrad_xg to open it."
        )


def _arrays(path: Any, file: Any) -> dict[str, Array]:
    dtypes = {name: file.get_slice(name).get_dtype() for name in file.offset_keys()}
    raw = dict(deserialize(Path(path).read_bytes())) if "BF16" in dtypes.values() else {}
    arrays = {}
    for name, dtype in dtypes.items():
        if dtype in _READABLE:
            arrays[name] = file.get_tensor(name)
        elif dtype == "BF16":  # NumPy has no bfloat16, which is the upper half of a float32.
            bits = np.frombuffer(raw[name]["data"], "<u2").astype(np.uint32) << 16
            arrays[name] = bits.view(np.float32).reshape(raw[name]["shape"])
        else:
            raise ValueError(
                f"{path} holds {name!r} as {dtype}, which a tensor cannot hold. Save it as float32."
            )
    return arrays
