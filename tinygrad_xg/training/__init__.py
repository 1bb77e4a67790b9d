"""Training: the loop, and the book's strategies against overfitting and local minima."""

from .annealing import Annealing, anneal
from .fit import fit
from .history import DivergedError, History
from .predict import predict
from .restarts import Restarts, fit_restarts
lazy from .diagnosis import Diagnosis, Finding, diagnose

__all__ = [
    "Annealing",
    "Diagnosis",
    "DivergedError",
    "Finding",
    "History",
    "Restarts",
    "anneal",
    "diagnose",
    "fit",
    "fit_restarts",
    "predict",
]
