"""Reading tables and IDX files, encoding, batches, and saving, beside pandas and PyTorch."""

import gzip
import struct
from functools import partial
from pathlib import Path

import numpy as np

from ..cases import TORCH, Case

TITLE = "Files and data"
IMPORTS = {
    "ours": ["tinygrad_xg.data.reading", "tinygrad_xg.storage"],
    "pandas": ["pandas", "python_calamine"],
    "scikit-learn": ["pandas", "sklearn.compose", "sklearn.preprocessing"],
    "NumPy": [],
    "PyTorch": TORCH,
}
WORDS = {"en": ["green", "dark", "light", "striped"], "zh": ["青绿", "乌黑", "浅白", "条纹"]}


def table(rows: int, lang: str = "en"):
    """Seven columns of numbers, two of words, and a label that depends on some of them."""
    import pandas as pd

    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(rows, 7)).round(4), columns=list("abcdefg"))
    for name in ("skin", "flesh"):
        frame[name] = rng.choice(WORDS[lang], rows)
    return frame.assign(ripe=np.where(frame.a + frame.b > 0, "yes", "no"))


def reading(library, name, lang, options, rows):
    """pandas is told how the file was written, and `read_table` finds out."""
    import pandas as pd

    if name.endswith(".xlsx"):
        table(rows, lang).to_excel(name, index=False)
        theirs = partial(pd.read_excel, engine="calamine")
    else:
        table(rows, lang).to_csv(name, index=False, **options)
        theirs = partial(pd.read_csv, **options)
    if library == "pandas":
        return lambda: theirs(name)
    import tinygrad_xg as xg

    return lambda: xg.data.read_table(name).frame


def read_case(id, what, sizes, name="table.csv", lang="en", **options):
    return Case(
        f"read_table.{id}",
        f"`read_table`, {what} of {{:,}}, {{:,}} and {{:,}} rows of 10",
        sizes,
        partial(reading, "ours", name, lang, options),
        {"pandas": partial(reading, "pandas", name, lang, options)},
        summary=lambda frame: [*frame.iloc[:, :7].abs().sum(), *frame.skin.value_counts()],
    )


def encode_ours(rows):
    import tinygrad_xg as xg

    table(rows).to_csv("table.csv", index=False)
    read = xg.data.read_table("table.csv")
    return lambda: xg.data.Encoder.fit(read).transform(read)


def encode_sklearn(rows):
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = table(rows)
    numbers, words = list(frame)[:7], list(frame)[7:]
    parts = (StandardScaler(), numbers), (OneHotEncoder(sparse_output=False), words)
    return partial(make_column_transformer(*parts).fit_transform, frame)


def idx(library, images):
    pixels = np.random.default_rng(0).integers(-900, 256, (images, 28, 28)).clip(0).astype("u1")
    path = Path("images.gz")
    path.write_bytes(gzip.compress(struct.pack(">4I", 0x803, *pixels.shape) + pixels.tobytes(), 1))
    if library == "NumPy":
        unpacked = lambda: gzip.decompress(path.read_bytes())  # noqa: E731
        return lambda: np.frombuffer(unpacked(), "u1", offset=16).reshape(-1, 28, 28)
    import tinygrad_xg as xg

    return lambda: xg.data.read_idx(path)


def batches(library, rows):
    X, y = np.ones((rows, 23), np.float32), np.arange(rows)
    if library == "ours":
        import tinygrad_xg as xg

        return lambda: [labels for _, labels in xg.data.batches(X, y, batch_size=48)]
    import torch
    from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset

    # A sampler of whole batches indexes each tensor once a batch, and not once a row.
    samples = TensorDataset(torch.from_numpy(X), torch.from_numpy(y))
    sampler = BatchSampler(RandomSampler(samples), 48, drop_last=False)
    loader = DataLoader(samples, batch_size=None, sampler=sampler)
    return lambda: [labels for _, labels in loader]


def stored(job, library, width):
    """Saving or loading the weights of five layers, or a checkpoint of them with Adam's state."""
    if library == "ours":
        import tinygrad_xg as lib
    else:
        import torch as lib

    model = lib.nn.Sequential(*(lib.nn.Linear(width, width) for _ in range(5)))
    model.load_state_dict({k: lib.full(x.shape, 0.01) for k, x in model.state_dict().items()})
    adam = lib.optim.Adam(model.parameters())
    sum(p.sum() for p in model.parameters()).backward()
    adam.step()

    def save_checkpoint():
        if library == "ours":
            return lib.save_checkpoint("run", model, adam, epoch=3)
        states = {"model": model.state_dict(), "adam": adam.state_dict()}
        lib.save(states | {"random": lib.get_rng_state(), "epoch": 3}, "run")

    def load_checkpoint():
        if library == "ours":
            return lib.load_checkpoint("run", model, adam)
        saved = lib.load("run")
        model.load_state_dict(saved["model"])
        adam.load_state_dict(saved["adam"])
        lib.set_rng_state(saved["random"])

    jobs = {
        "save": lambda: lib.save(model.state_dict(), "weights"),
        "load": lambda: model.load_state_dict(lib.load("weights")),
        "save_checkpoint": save_checkpoint,
        "load_checkpoint": load_checkpoint,
    }
    if job.startswith("load"):
        jobs[job.replace("load", "save")]()
    return lambda: (jobs[job](), model)[1]


def stored_case(job, what):
    return Case(
        f"storage.{job}",
        f"`xg.{job}`, {what} five layers of {{:,}}, {{:,}} and {{:,}} units",
        (13, 310, 980),
        partial(stored, job, "ours"),
        {"PyTorch": partial(stored, job, "PyTorch")},
        summary=lambda model: model[4].bias.tolist(),
    )


CASES = [
    read_case("csv", "a CSV", (37, 9_000, 90_000)),
    read_case("gbk", "a GBK file", (37, 9_000, 90_000), lang="zh", encoding="gbk"),
    read_case("commas", "decimal commas in a file", (37, 9_000, 90_000), sep=";", decimal=","),
    read_case("xlsx", "a workbook", (37, 1_900, 19_000), "table.xlsx"),
    Case(
        "encoder.fit",
        "`Encoder.fit` and `transform`, {:,}, {:,} and {:,} rows of 10",
        (37, 9_000, 90_000),
        encode_ours,
        {"scikit-learn": encode_sklearn},
        summary=lambda X: np.abs(X).sum(axis=0),
    ),
    Case(
        "read_idx.gzip",
        "`read_idx`, {:,}, {:,} and {:,} compressed images",
        (70, 5_500, 55_000),
        partial(idx, "ours"),
        {"NumPy": partial(idx, "NumPy")},
        summary=lambda images: images.sum(axis=(0, 1)),
    ),
    Case(
        "batches.shuffled",
        "`batches` of 48, a pass over {:,}, {:,} and {:,} rows of 23",
        (170, 21_000, 210_000),
        partial(batches, "ours"),
        {"PyTorch": partial(batches, "PyTorch")},
        summary=lambda labels: np.sort(np.concatenate(labels)),
    ),
    stored_case("save", "the weights of"),
    stored_case("load", "the weights of"),
    stored_case("save_checkpoint", "with Adam,"),
    stored_case("load_checkpoint", "with Adam,"),
]
