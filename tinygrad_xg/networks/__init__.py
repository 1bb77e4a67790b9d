"""The networks of the book's chapter 5."""

from typing import TYPE_CHECKING

from ..lazy import on_first_use

# Each is imported when first used, since the estimators load scikit-learn, which takes a second.
_HOMES = {
    "BPNetwork": "bp",
    "BPClassifier": "bp_estimators",
    "BPRegressor": "bp_estimators",
    "RBFNetwork": "rbf",
    "RBFClassifier": "rbf",
    "RBFRegressor": "rbf",
    "SOM": "som",
    "Elman": "elman",
    "MPNeuron": "neuron",
    "gate": "neuron",
    "Perceptron": "perceptron",
    "ART1": "art",
    "FuzzyART": "art",
    "CascadeCorrelationClassifier": "cascade",
    "BoltzmannMachine": "boltzmann",
    "RBM": "rbm",
    "DBNClassifier": "dbn",
}

__all__ = [
    "ART1",
    "RBM",
    "SOM",
    "BPClassifier",
    "BPNetwork",
    "BPRegressor",
    "BoltzmannMachine",
    "CascadeCorrelationClassifier",
    "DBNClassifier",
    "Elman",
    "FuzzyART",
    "MPNeuron",
    "Perceptron",
    "RBFClassifier",
    "RBFNetwork",
    "RBFRegressor",
    "gate",
]

if TYPE_CHECKING:
    from .art import ART1, FuzzyART
    from .boltzmann import BoltzmannMachine
    from .bp import BPNetwork
    from .bp_estimators import BPClassifier, BPRegressor
    from .cascade import CascadeCorrelationClassifier
    from .dbn import DBNClassifier
    from .elman import Elman
    from .neuron import MPNeuron, gate
    from .perceptron import Perceptron
    from .rbf import RBFClassifier, RBFNetwork, RBFRegressor
    from .rbm import RBM
    from .som import SOM

__getattr__, __dir__ = on_first_use(globals(), _HOMES)
