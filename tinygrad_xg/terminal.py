"""Lining text up in a terminal, where a Chinese character takes two columns."""

import functools
import unicodedata


@functools.lru_cache(maxsize=4096)  # Setting blocks side by side measures each many times.
def width_of(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def pad(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))
