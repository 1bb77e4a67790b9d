"""From the bytes of a text file to its text. chardet gives the verdict, and we weigh it."""

import re
import unicodedata
from contextlib import suppress
from itertools import islice

#: A run of characters in a two-byte encoding, such as GBK or Korea's CP949.
_WORD = re.compile(rb"(?:[\x80-\xff].)+")
#: In GBK, punctuation and the 3,755 characters of everyday use.
_COMMON = re.compile(rb"(?:[\xa1-\xa3\xb0-\xd7][\xa1-\xfe] ?)+")
#: A few of them are valid UTF-8 too. Alone, 值 would be a Hebrew accent and 学 an extinct letter.
_UNUSED = re.compile("[\u0460-\u048f\u0500-\u052f\u0590-\u05cf]")
#: Korean letters that most words do without: a doubled first one, and any last but k n l m p ng.
_RARE_JAMO = re.compile("[\u1101\u1104\u1108\u110a\u110d]|(?![ᆨᆫᆯᆷᆸᆼ])[\u11a8-\u11c2]")
_ADVICE = (
    "Save it as UTF-8. Or set `encoding`: gbk for Chinese, cp949 for Korean, cp1252 for Western "
    "languages"
)


def decode(raw: bytes, encoding: str | None) -> tuple[str, str, list[str]]:
    """The text, the name of its encoding, and any note for the report."""
    encoding, notes = (encoding, []) if encoding else _detect(raw)
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {encoding} text ({error}). Set `encoding`") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"as {encoding}, line {line} holds a zero byte. Remove it, or set `encoding`"
        )
    return text, encoding, notes


def _detect(raw: bytes) -> tuple[str, list[str]]:
    # Most files are UTF-8, and loading chardet takes longer than reading them. Zero bytes and
    # escapes are valid UTF-8 too, but they are the marks of UTF-16 and ISO-2022.
    if b"\0" not in raw and b"\x1b" not in raw:
        with suppress(UnicodeError):
            if raw.decode().isascii():
                return "ascii", []
            by_chance = _COMMON.fullmatch(words := _words(raw)) and _UNUSED.search(words.decode())
            return "GB18030" if by_chance else "utf-8", []
    import chardet

    found = chardet.detect(raw, max_bytes=len(raw))
    if found["encoding"] is None:
        raise ValueError("it is neither text nor a workbook. Save it as CSV or xlsx")
    if found["confidence"] >= 0.1:
        return found["encoding"], []
    return "GB18030", _only_gbk(raw, found["encoding"])


def _only_gbk(raw: bytes, verdict: str) -> list[str]:
    """Refuse a weak verdict unless the file is likely GBK, and return any doubt that is left.

    Among numbers, a few words are little to go on, and chardet is mostly wrong. But a Chinese Excel
    saves the book's tables in GBK, so those get a closer look, at their words alone.
    """
    import chardet

    words = _words(raw)
    chinese, korean = words.decode("gb18030", "replace"), words.decode("euc_kr", "replace")
    verdicts = chardet.detect_all(words, ignore_threshold=True)
    # Every common Korean syllable has the bytes of a common Chinese character.
    korean_too = re.fullmatch("[가-힣 ]+", korean)
    several = len(set(chinese) - {" "}) >= 4 and not korean_too
    likely = _COMMON.fullmatch(words) and (several or verdicts[0]["encoding"] == "GB18030")
    if not (likely or verdict == "GB18030") or all(map(_is_accent, _WORD.finditer(raw))):
        raise ValueError(
            f"it is not plain UTF-8, and its words are too few to tell the encoding. {_ADVICE}"
        )
    if not korean_too:
        return []
    odds = {each["encoding"]: each["confidence"] for each in verdicts}
    doubt = f"words may be {chinese[:20]!r} in Chinese or {korean[:20]!r} in Korean"
    ordinary = not _RARE_JAMO.search(unicodedata.normalize("NFD", korean))
    if ordinary and odds.get("CP949", 0) > 1.5 * odds.get("GB18030", 0):  # A near tie goes to GBK.
        raise ValueError(f"it is not plain UTF-8, and its {doubt}. {_ADVICE}")
    return [f"Its {doubt}. If it is Korean, set `encoding` to cp949."]


def _words(raw: bytes) -> bytes:
    """The first words that are not ASCII, each of them once."""
    return b" ".join(dict.fromkeys(match[0] for match in islice(_WORD.finditer(raw), 2000)))


def _is_accent(word: re.Match[bytes]) -> bool:
    """As GBK, größe is gr鲞e: one rare character, beside a Latin letter."""
    around = word.string[max(word.start() - 1, 0) : word.end() + 1]
    rare = len(word[0]) == 2 and not _COMMON.fullmatch(word[0])
    return rare and re.search(rb"[A-Za-z]", around) is not None
