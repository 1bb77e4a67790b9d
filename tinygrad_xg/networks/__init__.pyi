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
