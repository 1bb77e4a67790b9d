"""One model on one data set: the functions that its page calls, and a description of both."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..core import Generator, Journal, Tensor, current_generator, eager, grad, no_grad, using
from ..nn import L1Penalty, L2Penalty, Module
from ..optim import Optimizer
from ..training.feeds import ArrayFeed
from ..training.inputs import Casts
from ..training.metrics import is_summed
from ..training.modes import in_eval, in_training
from ..training.settings import as_list
from ..training.step import make_step
from .layers import LayerCapture, dense_chain
from .samples import Samples
from .wasm import Export, View

#: How many parameters a model may have. Up to the second number, they can be edited.
MOST_PARAMETERS, EDITABLE = 2_000_000, 2_000
#: How many points can be added, and how many rows are looked at in one call.
ADDED, CHUNK = 200, 48


class Experiment:
    """Exports `fit`'s own step, and what is needed to watch it. The model is left as it was."""

    def __init__(
        self,
        model: Module,
        samples: Samples,
        loss: Any,
        optimizer: Optimizer,
        penalty: Any,
        seed: int,
    ) -> None:
        self.model, self.samples, self.loss, self.optimizer = model, samples, loss, optimizer
        self.casts, self.export, self.generator = Casts(model), Export(), Generator(seed)
        self.count = sum(p.size for p in model.parameters())
        if self.count > MOST_PARAMETERS:
            raise ValueError(
                f"a playground takes up to {MOST_PARAMETERS:,} parameters, and this "
                f"{type(model).__name__} has {self.count:,}. Pass a smaller model."
            )
        self.trained = [p for p in optimizer.state if p.requires_grad]
        self.lone_rows = not any(getattr(x, "needs_several_rows", False) for x in model.modules())
        # The page has a slider for a penalty of each kind: the author's, or else one at 0.
        self.penalties, self.sliders = as_list(penalty), {}
        for name, kind in (("l2", L2Penalty), ("l1", L1Penalty)):
            if not (own := [x for x in self.penalties if isinstance(x, kind)]):
                self.penalties += (own := [kind(0)])
            self.sliders[name] = own[0]

    def describe(self, batch_size: int | None, shuffle: bool) -> dict[str, Any]:
        """All that the page needs, ready for JSON."""
        samples, export = self.samples, self.export
        outputs, y = self._try(), samples.y[: samples.trained]
        self.summed = is_summed(self.loss, outputs, y)
        task = samples.task(outputs, self.loss)
        editable = self.count <= EDITABLE
        adds = ADDED if editable and self.lone_rows and samples.is_table else 0
        # A plane is drawn from a grid of rows, which follow the data and the added points.
        side = CHUNK * (2 if self.count <= 5_000 else 1) // (1 if self.count <= 50_000 else 2)
        room = len(samples.X) + adds + (side * side + 1) * samples.is_table
        self.data = [export.array(x, room) for x in (samples.X, samples.y)]

        n, groups = samples.trained, self.optimizer.param_groups
        batch_size = min(batch_size or n, n)
        sizes = dict.fromkeys([batch_size, *[1] * self.lone_rows, n])
        with using(recording=True, generator=self.generator):
            with nullcontext() if self.model.training else in_training(self.model):
                for size in sizes:
                    self._add_steps(size)
                share = self._add_accumulation(n + adds) if adds else None
            export.add("shuffle", lambda: self.generator._sort_keys(1, n + adds))
            export.add("reseed", self._reseeding())
            with in_eval(self.model), no_grad():
                if held := len(samples.X) - n:
                    export.add("validate", self._error, self.data, held)
                layers = self._add_watching(max(side * side // CHUNK * samples.is_table, 1))
        return {
            **samples.describe(),
            **layers,
            "task": task,
            "X": self.data[0],
            "y": self.data[1],
            "adds": adds,
            "share": share,
            "side": side,
            "editable": editable,
            "batchSizes": list(sizes),
            "loneRows": self.lone_rows,
            "shuffle": shuffle,
            "summed": self.summed,
            "optimizer": type(self.optimizer).__name__,
            "parameters": [
                {"name": name, "value": export.tensor(p), "grad": export.tensor(p, grad=True)}
                for name, p in self._used().items()
            ],
            "settings": {
                "rate": [self._setting(x.__setitem__, "lr", x["lr"]) for x in groups],
                **{
                    name: [self._setting(x.__setattr__, "strength", x.strength)]
                    for name, x in self.sliders.items()
                },
            },
            "module": export.finish(),
        }

    def _used(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.model.named_parameters() if self.export.tensor(p)}

    def _setting(self, assign: Any, name: str, value: float) -> Any:
        """Where a setting lies. It is kept in whichever tensor an assignment changes."""
        with Journal() as journal:
            assign(name, value)
        journal.undo()
        return self.export.tensor(*journal.arrays)

    def _try(self) -> Any:
        """The outputs for the training rows. Wrong shapes and labels raise here, as in `fit`."""
        X, y, outputs = self.samples.X, self.samples.y, []
        with eager(), no_grad(), in_eval(self.model), using(generator=Generator(0)):
            for i in range(0, len(X), 256):
                output = self.casts.output(X[i : i + 256])
                if not isinstance(output, Tensor) or output.shape[:1] != y[i : i + 256].shape[:1]:
                    raise TypeError(
                        f"{type(self.model).__name__} must return one tensor, with a row for each "
                        "sample, for a playground to draw. Wrap it in a module that does."
                    )
                self.loss(output, self.casts.targets(y[i : i + 256]))
                outputs.append(output.numpy())
        return np.concatenate(outputs)[: self.samples.trained]

    def _error(self, x: Any, y: Any) -> Tensor:
        return self.loss(self.casts.output(x), self.casts.targets(y)).reshape(())

    def _add_steps(self, batch_size: int) -> None:
        """A function for batches of this size, and another for a shorter one at an epoch's end."""
        n = self.samples.trained
        step = make_step(self.casts, self.loss, self.optimizer, self.penalties)
        feed = ArrayFeed((), np.arange(n), batch_size, False, self.lone_rows)
        for size in dict.fromkeys(feed.sizes.tolist()):
            if f"step{size}" not in self.export.functions:
                steps = (n + ADDED) // size
                self.export.add(f"step{size}", step, self.data, size, steps, trusted=False)

    def _add_accumulation(self, most: int) -> View | None:
        """Added points make batches of new sizes. Their gradients are summed row by row."""
        totals = {p: Tensor(np.zeros(p.shape, p.dtype)) for p in self.trained}
        share = Tensor(1.0, self.casts.dtype)  # of a row in its batch's loss

        def accumulate(x: Any, y: Any) -> Tensor:
            error = self._error(x, y) * share
            parts = grad(error, self.trained, allow_unused=True)
            for total, part in zip(totals.values(), parts, strict=True):
                if part is not None:
                    total.array = total.array + part.array
            return error

        def conclude(x: Any, y: Any) -> Tensor:
            """The step itself takes the last row, and a term whose gradient is the totals."""
            terms = [*self.penalties, lambda _: sum((p * x).sum() for p, x in totals.items())]

            def loss(*pair: Tensor) -> Tensor:
                return self.loss(*pair) * share

            error = make_step(self.casts, loss, self.optimizer, terms)(x, y)
            for total in totals.values():
                total.array = np.zeros(total.shape, total.dtype)
            return error

        self.export.add("accumulate", accumulate, self.data, steps=most)
        self.export.add("conclude", conclude, self.data)
        return self.export.tensor(share)

    def _reseeding(self) -> Any:
        """Each parameter is drawn uniformly, with the root mean square that it has now."""
        ranges = {}
        for p in self.trained:
            w = p.numpy().astype(float)
            if np.ptp(w) or (w.size == 1 and w.item() not in (0, 1)):  # A constant start stays.
                high = math.sqrt(3 * np.mean(w**2))
                ranges[p] = -high if w.min() < 0 else 0.0, high

        def reseed() -> None:
            generator = current_generator()
            generator.key.array = generator.bits((1,))
            for p, (low, high) in ranges.items():
                p.array = low + (high - low) * generator.uniform(p.shape, p.dtype)

        return reseed

    def _add_watching(self, steps: int) -> dict[str, Any]:
        """A function that gives the input of each layer, and last the output."""
        capture, seen = LayerCapture(self.model, CHUNK), []

        def watch(x: Any) -> list[Tensor]:
            output = self.casts.output(x)
            seen.extend([*(layer.input for layer in capture.layers.values()), output])
            return seen

        self.export.add("watch", watch, self.data[:1], CHUNK, steps, capture)
        layers = list(capture.layers.values())
        numbers = {p: i for i, p in enumerate(self._used().values())}
        return {
            "chain": dense_chain(layers, seen[-1]) and all(x.weight in numbers for x in layers),
            "layers": [
                {
                    "weight": numbers.get(layer.weight),
                    "byInput": layer.by_input,
                    "others": [numbers[p] for p in layer.others if p in numbers],
                }
                for layer in layers
            ],
        }
