"""The compiler's error."""


class CompileError(RuntimeError):
    """There is no machine code for this. Work that cannot be compiled runs in NumPy instead.

    >>> try:
    ...     xg.compile(abs).program()
    ... except xg.CompileError as error:
    ...     print(error)
    nothing has been compiled yet. Call the function once first.
    """
