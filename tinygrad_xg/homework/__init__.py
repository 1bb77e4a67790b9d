"""Backprop by hand for a class: a sheet for each student, worked solutions, and marking.

network.py, and function.py with graph.py, each state a problem as a chain of questions. For those,
numbers.py draws what is given and marking.py marks what comes back. folder.py ties them to files.
"""

from .folder import mark, write
from .function import Function
from .network import Network
from .tables import save

__all__ = ["Function", "Network", "mark", "save", "write"]
