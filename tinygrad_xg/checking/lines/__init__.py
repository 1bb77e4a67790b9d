"""Naming the wrong line of a hand-written backward pass, and mending it. Start at search.py."""
