"""`tinygrad-xg train FILE`: split a table, train on one part, and score on the other."""

from typing import Any

import numpy as np
import pandas as pd

import tinygrad_xg as xg

from ..data import Encoder, Table
from ..training.feeds import split
from .model import TableModel, in_words

#: A target of whole numbers holds classes if it has at most this many values.
_MOST_CLASSES = 20


def learn(
    table: Table,
    names: list[str],
    target: str,
    task: str | None,
    test_fraction: float,
    hidden: int,
    lr: float,
    epochs: int | None,
    seed: int,
) -> tuple[TableModel, dict[str, Any]]:
    """The trained model, and what there is to say about it."""
    xg.manual_seed(seed)
    labelled = np.flatnonzero(table.frame[target].notna())
    y = table.frame[target].iloc[labelled]
    task = _task(y, task, table.path)
    training, held_out = labelled, labelled[:0]
    if test_fraction:
        fraction = np.clip(round(test_fraction * len(y)), 1, len(y) - 1) / len(y)
        ranks = pd.factorize(y.to_numpy(), sort=True)[0]
        training, held_out = (labelled[part] for part in split(ranks, fraction, seed))

    features = Encoder.fit(table, names, training)
    outputs = Encoder.fit(table, [target], training, categorical=task == "classification")
    if not features.names or (task == "classification" and len(outputs.names) < 2):
        raise ValueError(f"{table.path} has too few rows to hold any out. Set --test-fraction to 0")
    model = TableModel.start(table, features, outputs, hidden)
    try:
        history = model.fit(table, training, lr, epochs)
    except xg.DivergedError as error:
        raise ValueError(f"training diverged in epoch {error.epoch}. Lower --lr") from None

    notes = [
        f"Held out: {new}." for each in (features, outputs) for new in each.unseen(table, held_out)
    ]
    if len(y) < len(table):
        notes.append(f"Rows left out because {target!r} is empty: {len(table) - len(y):,}.")
    if 0 < len(held_out) < 30:
        notes.append("With so few rows held out the score is rough: try another --seed.")
    return model, {
        "table": table.report(),
        "task": task,
        "target": target,
        "classes": model.classes,
        "features": names,
        "layers": [len(features.names), hidden, len(outputs.names)],
        "epochs": history.epochs,
        "training": model.score(table, training),
        "held_out": model.score(table, held_out) if len(held_out) else None,
        "notes": notes,
    }


def _task(y: pd.Series, task: str | None, path: str) -> str:
    count, numeric = y.nunique(), y.dtype.kind == "f"
    if count < 2:
        raise ValueError(
            f"in {path}, the target {y.name!r} needs two different values, not {count}"
        )
    if task == "regression" and not numeric:
        raise ValueError(
            f"regression needs numbers, but {y.name!r} holds text such as {y.iloc[0]!r}"
        )
    coded = not numeric or (count <= np.clip(len(y) // 2, 2, _MOST_CLASSES) and (y % 1 == 0).all())
    return task or ("classification" if coded else "regression")


def summary(found: dict[str, Any]) -> str:
    classes = f" into {len(found['classes'])} classes" if found["classes"] else ""
    columns = f"{len(found['features'])} column" + "s" * (len(found["features"]) > 1)
    lines = [
        f"{found['task'].capitalize()} of {found['target']!r}{classes}, from "
        f"{columns} (--task chooses).",
        f"A {'-'.join(map(str, found['layers']))} network, after {found['epochs']:,} epochs:",
        f"  training  {in_words(found['training'])}",
        f"  held out  {in_words(found['held_out']) if found['held_out'] else 'no rows'}",
    ]
    return "\n".join([*lines, *found["notes"], f"Wrote {found['model']}"])
