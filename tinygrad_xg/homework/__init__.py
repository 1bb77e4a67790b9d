"""Backprop by hand for a class: a sheet for each student, worked solutions, and marking.

network.py and function.py each state a problem as the questions of questions.py. From those,
numbers.py draws what is given and marking.py marks what comes back. folder.py ties them to files.
"""

from .folder import mark, write
from .function import Function
from .network import Network
from .tables import save

__all__ = ["Function", "Network", "mark", "save", "write"]
