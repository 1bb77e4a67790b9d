"""Finding what is wrong with a gradient. Start at check.py."""

from .anomaly import AnomalyError, detect_anomaly
from .check import gradcheck
from .marking import Mark, Marks, compare_grads
from .report import Fault, GradcheckError, Report, Row, WrongLine

__all__ = [
    "AnomalyError",
    "Fault",
    "GradcheckError",
    "Mark",
    "Marks",
    "Report",
    "Row",
    "WrongLine",
    "compare_grads",
    "detect_anomaly",
    "gradcheck",
]
