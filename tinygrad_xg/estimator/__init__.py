"""What all the scikit-learn estimators share: their inputs, their seeds, and how they run."""

from ..training.settings import require_count
from .inputs import FLOATS, as_table, plain, require_choice, require_number, validated, weights_for
from .repeating import generator, repeat, seeded, seeds
from .runner import Runner

__all__ = [
    "FLOATS",
    "Runner",
    "as_table",
    "generator",
    "plain",
    "repeat",
    "require_choice",
    "require_count",
    "require_number",
    "seeded",
    "seeds",
    "validated",
    "weights_for",
]
