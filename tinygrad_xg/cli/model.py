"""The model that `train` writes and `predict` reads: a network between two encoders."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

import tinygrad_xg as xg

from .. import nn, optim
from ..data import Encoder, Table
from ..ops import Array

_KIND = "table model"
#: From this many training rows on, a tenth of them decides when to stop.
_ENOUGH_TO_VALIDATE = 300


def _network(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


@dataclass
class TableModel:
    features: Encoder
    target: Encoder
    network: nn.Module
    #: If the training file had no header: its "width", and its columns of "row_numbers".
    layout: dict[str, Any] | None

    @classmethod
    def start(cls, table: Table, features: Encoder, target: Encoder, hidden: int) -> Self:
        layout = {"width": table.shape[1], "row_numbers": table.row_numbers}
        network = _network(len(features.names), hidden, len(target.names))
        return cls(features, target, network, None if table.header else layout)

    @property
    def target_name(self) -> str:
        return next(iter(self.target.columns))

    @property
    def classes(self) -> list[str] | None:
        return self.target.columns[self.target_name].get("categories")

    def fit(self, table: Table, rows: Array, lr: float, epochs: int | None) -> xg.History:
        X = self.features.transform(table, rows, dtype=np.float32)
        Y = self.target.transform(table, rows, dtype=np.float32)
        batch_size = 32 if len(X) < 20_000 else 256
        stopping: dict[str, Any] = {}
        if len(X) >= _ENOUGH_TO_VALIDATE and not epochs:
            stopping = {"validation": 0.1, "patience": 20}
        return xg.fit(
            self.network,
            X,
            Y.argmax(axis=1) if self.classes else Y,
            loss=nn.CrossEntropyLoss() if self.classes else nn.MSELoss(),
            optimizer=optim.Adam(self.network.parameters(), lr=lr),
            penalty=nn.L2Penalty(0.05 / len(X)),  # The fewer the rows, the more it restrains.
            diagnose=False,
            epochs=epochs or int(np.clip(50_000 * batch_size // len(X), 10, 200)),
            batch_size=batch_size,
            **stopping,
        )

    def predict(self, table: Table, rows: Any, allow_unseen: bool) -> dict[str, Array]:
        """Each row's "prediction" and, for a class, its "probability"."""
        with np.errstate(all="ignore"):
            X = self.features.transform(table, rows, allow_unseen=allow_unseen, dtype=np.float32)
            outputs = xg.predict(self.network, X, batch_size=1024)
        if not (finite := np.isfinite(outputs).all(axis=1)).all():
            where = f"{table.frame.index.name} {table.frame.index[rows][finite.argmin()]}"
            raise ValueError(f"in {table.path}, {where} has a number too large for this model")
        found = {"prediction": self.target.inverse(outputs)[self.target_name]}
        if self.classes:
            probability = xg.tensor(outputs).softmax().numpy().max(axis=1)
            found["probability"] = probability.astype(float).round(4)
        return found

    def score(self, table: Table, rows: Array) -> dict[str, Any]:
        """How the predictions for some rows compare with their targets."""
        predicted = self.predict(table, rows, allow_unseen=True)["prediction"]
        Y = self.target.transform(table, rows, allow_unseen=True)
        true = self.target.inverse(Y)[self.target_name]
        if self.classes:  # A class that was not in the training rows has no 1 in Y, and is missed.
            right = int(np.sum((predicted == true) & Y.any(axis=1)))
            found = {"rows": len(Y), "right": right, "accuracy": right / len(Y)}
            return found | {"baseline": float(Y.mean(axis=0).max())}
        squared = float(np.mean((predicted - true) ** 2))
        r2 = 1 - squared / float(true.var()) if np.ptp(true) else None
        return {"rows": len(Y), "rmse": squared**0.5, "r2": r2}

    def check_layout(self, table: Table) -> None:
        """Without names, only the width and the row numbers show that columns are in place."""
        if self.layout is None:
            return
        width = self.layout["width"]
        widths = (width, width - (self.target_name == str(width)))
        counters = table.frame.reindex(columns=self.layout["row_numbers"])
        if (
            table.header
            or table.shape[1] not in widths
            or any(
                column.dtype.kind != "f" or (column % 1 != 0).any()
                for _, column in counters.items()
            )
        ):
            counted = "".join(f", row numbers in column {n}" for n in self.layout["row_numbers"])
            raise ValueError(
                f"the model's file had no header, so {table.path} needs the same layout: "
                f"{width} columns{counted}, and the target, which may be empty, in column "
                f"{self.target_name}"
                + ". If its first line is data, set `header` to no"
                * table.header
            )

    def save(self, path: Path) -> None:
        parts: dict[str, Any] = {
            "features": self.features,
            "target": self.target,
            "network": self.network,
        }
        states = {name: part.state_dict() for name, part in parts.items()}
        xg.save({"kind": _KIND, "layout": self.layout, **states}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            saved = xg.load(path)
        except ValueError as error:
            cause, foreign, _ = str(error).partition(" A file from torch")
            raise ValueError(cause + " The order is: predict MODEL FILE" * bool(foreign)) from None
        if not isinstance(saved.get("kind"), str) or saved["kind"] != _KIND:
            raise ValueError(f"{path} holds weights, but not a model that train has saved")
        try:
            features, target = Encoder(saved["features"]), Encoder(saved["target"])
            hidden = len(saved["network"]["0.bias"])
            network = _network(len(features.names), hidden, len(target.names))
            network.load_state_dict(saved["network"])
            return cls(features, target, network, saved["layout"])
        except (TypeError, LookupError, AttributeError, ValueError) as error:
            raise ValueError(f"{path} is damaged ({error!r:.80}). Train it again") from None


def in_words(score: dict[str, Any]) -> str:
    if "accuracy" in score:
        return (
            f"accuracy {score['accuracy']:.3f} ({score['right']:,} of {score['rows']:,} right), "
            f"against {score['baseline']:.3f} for always the commonest class"
        )
    r2 = "" if score["r2"] is None else f", R^2 {score['r2']:.3f}"
    return f"root mean squared error {score['rmse']:.4g}{r2} ({score['rows']:,} rows)"
