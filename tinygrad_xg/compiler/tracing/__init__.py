"""From array code to the IR: a tracer, and how each primitive op is lowered."""

from . import elementwise, rearranging, reducing  # Each fills in its part of the lowerings.

__all__ = ["elementwise", "rearranging", "reducing"]
