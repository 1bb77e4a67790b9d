"""From the bytes of a text file to its text. chardet gives the verdict, and we weigh it."""

import re
import unicodedata
from contextlib import suppress
from itertools import islice

_GBK = "GB18030"  # chardet's name for GBK and its extensions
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
            return _GBK if by_chance else "utf-8", []
    import chardet

    found = chardet.detect(raw, max_bytes=len(raw))
    if found["encoding"] is None:
        raise ValueError("it is neither text nor a workbook. Save it as CSV or xlsx")
    if found["confidence"] >= 0.1:
        return found["encoding"], []
    # Among numbers, a few words are little to go on, and a weak verdict is mostly wrong. We take
    # one only for GBK, in which a Chinese Excel saves the book's tables.
    words = _words(raw)
    gbk = found["encoding"] == _GBK or _likely_gbk(raw, words)
    if not gbk or all(map(_is_accent, _WORD.finditer(raw))):
        raise ValueError(
            f"it is not plain UTF-8, and its words are too few to tell the encoding. {_ADVICE}"
        )
    return _GBK, _korean_doubt(words)


def _likely_gbk(raw: bytes, words: bytes) -> bool:
    """A second opinion, for a long file, whose numbers drown its words."""
    import chardet

    if not _COMMON.fullmatch(words):
        return False
    if len(set(words.decode(_GBK, "replace")) - {" "}) >= 4 and not _as_korean(words):
        return True
    start = raw.index(words[:2])
    return any(chardet.detect(x)["encoding"] == _GBK for x in (words, raw[start : start + 200]))


def _as_korean(words: bytes) -> str | None:
    """Every common Korean syllable has the bytes of a common Chinese character."""
    korean = words.decode("euc_kr", "replace")
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in korean}
    return korean if "HANGUL" in scripts and not scripts & {"CJK", "REPLACEMENT"} else None


def _korean_doubt(words: bytes) -> list[str]:
    """An error if the words are clearly likelier in Korean, and a note if they could be."""
    import chardet

    if not (korean := _as_korean(words)):
        return []
    doubt = f"words may be {words.decode(_GBK)[:20]!r} in Chinese or {korean[:20]!r} in Korean"
    verdicts = chardet.detect_all(words, ignore_threshold=True)
    odds = {verdict["encoding"]: verdict["confidence"] for verdict in verdicts}
    ordinary = not _RARE_JAMO.search(unicodedata.normalize("NFD", korean))
    if ordinary and odds.get("CP949", 0) > 1.5 * odds.get(_GBK, 0):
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
