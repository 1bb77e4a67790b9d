"""Making PyTorch's many small modules, importing them by its names, and saying what they lack."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any, NoReturn

_HERE = __name__.rpartition(".")[0]
#: Our packages, and the names that scripts know them by. The inner one comes first.
_KNOWN_AS = {f"{_HERE}.vision": "torchvision", _HERE: "torch"}

#: What to use in place of a name, or of all the names in a module.
_INSTEAD = {
    "torch": "Write it with other tensor ops, or as an xg.Op in NumPy.",
    "torch.cuda": "Everything runs on the CPU: ask torch.cuda.is_available() first.",
    "torch.distributed": "A script runs in one process, on all the cores.",
    "torch.fft": "Wrap numpy.fft in an xg.Op, with real inputs and outputs.",
    "torch.func": "Use xg.vmap, xg.jacobian, xg.hessian or xg.per_sample_grad.",
    "torch.hub": "Fetch the weights as a safetensors file, and read that with torch.load.",
    "torch.jit": "Leave it out: loops compile by themselves.",
    "torch.nn": "Write it as an nn.Module of your own.",
    "torch.nn.functional": "Write it with other tensor ops, or as an xg.Op in NumPy.",
    "torch.nn.init": "Work out the values, and copy_ them in under no_grad.",
    "torch.nn.parallel": "A script runs in one process, on all the cores.",
    "torch.onnx": "Save the state_dict() with torch.save, and export from PyTorch.",
    "torch.optim": "Use SGD or Adam, or subclass optim.Optimizer.",
    "torch.optim.lr_scheduler": "Write the schedule as a function, for LambdaLR.",
    "torch.nn.utils": "There are gradient clipping and rnn.",
    "torch.profiler": "Use xg.profile().",
    "torch.sparse": "Use dense tensors.",
    "torch.utils": "Of its parts, there are data and tensorboard.",
    "torch.utils.data": "Write it as a Dataset, or as a sampler: any iterable of indices.",
    "torchvision": "There are datasets, transforms and utils.",
    "torchvision.datasets": "Use MNIST, FashionMNIST or CIFAR10, or write a Dataset.",
    "torchvision.models": "Define the network with nn, and load its weights from safetensors.",
    "torchvision.transforms": "Any function of an image can go into Compose.",
}


def _known_as(name: str) -> str:
    for ours, theirs in _KNOWN_AS.items():
        if f"{name}.".startswith(f"{ours}."):
            return theirs + name.removeprefix(ours)
    return name


def lack(name: str) -> str:
    """The message for a name that we do not have."""
    nearest = name = _known_as(name)
    while nearest not in _INSTEAD:
        nearest = nearest.rpartition(".")[0]
    return f"tinygrad_xg has no {name}. {_INSTEAD[nearest]}"


def lacking(module: str) -> Callable[[str], NoReturn]:
    """A `__getattr__` for this module."""

    def missing(name: str) -> NoReturn:
        raise AttributeError(lack(f"{module}.{name}"))

    return missing


def refused(name: str) -> Callable[..., NoReturn]:
    """A function that scripts import in any case, but call only on other hardware."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(lack(name))

    return refuse


def module(name: str, *sources: Any, **members: Any) -> Any:
    """The module `torch.<name>`, with these members and the public names of the sources."""
    made = module_from_spec(ModuleSpec(f"{_HERE}.{name}", None, is_package=True))
    for source in sources:
        names = getattr(source, "__all__", [name for name in vars(source) if name[:2] != "__"])
        members = {name: getattr(source, name) for name in names} | members
    vars(made).update(members, __all__=list(members), __getattr__=lacking(made.__name__))
    sys.modules[made.__name__] = made
    return made


def alias(name: str, existing: Any) -> Any:
    """Let a module be imported as `torch.<name>` too."""
    sys.modules[f"{_HERE}.{name}"] = existing
    return existing


class _LastResort:
    """Is asked for a module once all other finders have failed."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        parent = getattr(sys.modules.get(name.rpartition(".")[0]), "__name__", "")
        if _known_as(parent) != parent:
            raise ModuleNotFoundError(lack(name))


sys.meta_path.append(_LastResort)


def install() -> None:
    """From now on, `import torch` and `import torchvision` give this package.

    `tinygrad-xg run` calls this, and so does `%load_ext tinygrad_xg.torch` in a notebook.
    """
    if sys.modules.get("torch") not in (None, sys.modules[_HERE]):
        raise RuntimeError(
            "PyTorch itself has been imported already. Restart Python or the notebook's kernel, "
            "and do this before `import torch`."
        )
    sys.modules.update({_known_as(name): x for name, x in sys.modules.items()})
