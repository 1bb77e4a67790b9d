"""Text for a terminal: widths, tables, and symbols that its encoding lacks."""

import codecs
import functools
import io
import sys
import unicodedata
from collections.abc import Collection, Iterable, Sequence

lazy from tabulate import simple_separated_format, tabulate
lazy from wcwidth import wcswidth

_SPELLINGS = {
    **dict(zip("⎡⎢⎣⎤⎥⎦═─∂−·⋅⊙×∧′⊤⋮⋱₀₁₂₃₄₅₆₇₈₉", "[[[]]]=-d-***x&'T::0123456789", strict=True)),
    **{"ŷ": "yhat", "∑": "sum", "Σ": "sum", "∏": "prod", "√": "sqrt", "…": "...", "⋯": "..."},
    **{"²": "^2", "³": "^3", "ᵀ": "^T", "±": "+-", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~"},
    **{"→": "->", "←": "<-", "Δ": "Delta ", "λ": "lambda", "µ": "u"},
    **{letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεηθμσ"},
}


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Our symbols in ASCII. Any other letter is escaped, so that no two words become one."""
    assert isinstance(error, UnicodeEncodeError)
    letters = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(x) or ascii(x)[1:-1] for x in letters), error.end


codecs.register_error("tinygrad_xg.spell", _spell)


def readable(text: str, encoding: str | None = None) -> str:
    """The text with what the encoding lacks spelled out. By default it is the standard output's.

    >>> readable("η × ∂E/∂w", "cp1252")
    'eta × dE/dw'
    """
    if text.isascii():
        return text
    encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "tinygrad_xg.spell").decode(encoding)


def keep_output_readable() -> None:
    """For a command: make all that it prints `readable`, whatever the streams' encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="tinygrad_xg.spell")


@functools.lru_cache(maxsize=4096)  # Setting blocks side by side measures each many times.
def width_of(text: str) -> int:
    """The columns that text takes: two for a Chinese character, and none for an accent."""
    return width if (width := wcswidth(text)) >= 0 else len(text)


def pad(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def text_table(
    rows: Iterable[Sequence[str]], right: Collection[int] = (), indent: int = 0, gap: int = 2
) -> list[str]:
    """The lines of a table. The columns in `right` are aligned to the right, as for numbers.

    >>> text_table([["name", "n"], ["density", "17"]], right=[1])
    ['name      n', 'density  17']
    """
    if not (rows := list(rows)):
        return []
    sides = ["right" if i in right else "left" for i in range(max(map(len, rows)))]
    plain = simple_separated_format(" " * gap)
    text = tabulate(
        rows, (), plain, disable_numparse=True, colalign=sides, preserve_whitespace=True
    )
    return [(" " * indent + line).rstrip() for line in text.split("\n")]
