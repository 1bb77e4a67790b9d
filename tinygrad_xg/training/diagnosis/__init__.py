"""Why isn't it learning?

problem    what is trained, in each of the forms that `diagnose` takes
probe      the layers, activations and gradients in the graph of one forward pass
trials     short runs of training, which are undone
wiring     faults that no training can mend, such as a parameter that gets no gradient
symptoms   values and gradients of the wrong size
weighing   `diagnose`: which of those to believe, and in what order
"""

from .findings import Diagnosis, Finding
from .weighing import diagnose

__all__ = ["Diagnosis", "Finding", "diagnose"]
