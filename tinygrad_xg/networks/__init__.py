"""The networks of the book's chapter 5."""

lazy from .art import ART1, FuzzyART
lazy from .boltzmann import BoltzmannMachine
lazy from .bp import BPNetwork
lazy from .bp_estimators import BPClassifier, BPRegressor
lazy from .cascade import CascadeCorrelationClassifier
lazy from .dbn import DBNClassifier
lazy from .elman import Elman
lazy from .neuron import MPNeuron, gate
lazy from .perceptron import Perceptron
lazy from .rbf import RBFClassifier, RBFNetwork, RBFRegressor
lazy from .rbm import RBM
lazy from .som import SOM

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
