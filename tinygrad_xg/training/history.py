"""What `fit` reports."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class History:
    """The record of a run, with an entry for each epoch.

    >>> model = nn.Linear(1, 1)
    >>> sgd = optim.SGD(model.parameters(), lr=0.1)
    >>> history = xg.fit(model, [[1.0]], [[2.0]], loss=nn.MSELoss(), optimizer=sgd, epochs=3)
    >>> history.epochs, history.compiled, history.reason
    (3, False, 'too little work to pay for compiling')
    """

    #: The mean loss of a row, as it was when its batch came up. Penalties are not included.
    loss: list[float] = field(default_factory=list)
    #: The loss on the validation data after the epoch, if there is any.
    val_loss: list[float] = field(default_factory=list)
    #: Each metric on the training data, and under "val_" and its name on the validation data.
    metrics: dict[str, list[float]] = field(default_factory=dict)
    #: How many updates were made.
    steps: int = 0
    #: Whether the steps ran as machine code, and if not, why.
    compiled: bool = False
    reason: str | None = None
    #: With `patience`, the epoch whose weights the model was left with. The first epoch is 1.
    best_epoch: int | None = None
    #: What `diagnose` said, if the run had learned nothing.
    diagnosis: Any = None

    @property
    def epochs(self) -> int:
        """How many epochs have been completed."""
        return len(self.loss)

    def latest(self) -> dict[str, float]:
        """The last epoch's figures, by name."""
        curves = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        return {name: curve[-1] for name, curve in curves.items() if curve}

    def __repr__(self) -> str:
        figures = "".join(f", {name}={value:.4g}" for name, value in self.latest().items())
        how = "compiled" if self.compiled else f"eager: {self.reason}"
        return f"History(epochs={self.epochs}{figures}, {how})"


class DivergedError(FloatingPointError):
    """The loss or a weight stopped being finite. The model is as it was before that step.

    `epoch` counts from 1, and `history` holds the epochs that were completed.

    >>> model = nn.Linear(1, 1)
    >>> sgd = optim.SGD(model.parameters(), lr=1e9)
    >>> try:
    ...     xg.fit(model, [[1.0]], [[2.0]], loss=nn.MSELoss(), optimizer=sgd, epochs=50)
    ... except xg.DivergedError as error:
    ...     print(error.epoch < 50, np.isfinite(model.weight.item()))
    True True
    """

    epoch: int
    history: History
