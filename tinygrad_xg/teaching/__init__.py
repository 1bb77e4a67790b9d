"""Explain a backward pass as text, a drawing, a derivation, code or a page. Plot training.

record.py watches the one real pass. graph_view.py and book_view.py tell it as slides and a drawing,
and text.py, latex.py and page.py set those slides, each for its medium.
"""

from .lesson import Lesson, explain
from .record import Step, Value
lazy from . import plots as plots

__all__ = ["Lesson", "Step", "Value", "explain"]
