"""Formulas are kept as LaTeX, and from that set as MathML or as plain text.

A user's name may hold any character, so inside a formula it travels as `\\text{hex:...}`. Each
medium takes it out again at the last moment, and escapes it in its own way.
"""

import functools
import html
import re
import unicodedata
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

lazy from latex2mathml.converter import convert_to_element

_NAME = re.compile(r"\\text\{hex:([0-9a-f]*)\}")
_TIGHT = {"lspace": "0", "rspace": "0"}
_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|"
    "chi|psi|omega"
)
_TEX_ESCAPES = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", '"': r"\textquotedbl{}", "|": r"\textbar{}",
    "'": r"\textquotesingle{}", "`": r"\textasciigrave{}", "-": "-{}", "\n": " ",
    "ŷ": r"$\hat{y}$", "Δ": r"$\Delta$", "←": r"$\leftarrow$", "→": r"$\rightarrow$",
    "′": "$'$", "×": r"$\times$", "−": "$-$", "∂": r"$\partial$",
}  # fmt: skip
_TEX_ESCAPES |= {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('mb', 'm')}"): f"$\\{name}$"
    for name in _GREEK.split("|")
}


def words(text: str) -> str:
    """Any text, as a piece of a formula."""
    return rf"\text{{hex:{text.encode().hex()}}}"


def escape(text: str) -> str:
    """Any text, as LaTeX that prints it."""
    return "".join(_TEX_ESCAPES.get(c, c) for c in text)


def _as_symbol(match: re.Match[str]) -> str:
    """The names that a mathematician would write otherwise: w1, alpha, yhat."""
    name = bytes.fromhex(match[1]).decode()
    parts = re.fullmatch(rf"(?:({_GREEK})|([A-Za-z])(_?hat)?)([0-9]*)", name)
    if parts is None:
        return match[0]
    greek, letter, hat, index = parts.groups()
    symbol = f"\\{greek}" if greek else rf"\hat{{{letter}}}" if hat else letter
    return f"{{{symbol}_{{{index}}}}}" if index else f"{{{symbol}}}"


def _with_names(formula: str, write: Callable[[str], str]) -> str:
    return _NAME.sub(lambda match: write(bytes.fromhex(match[1]).decode()), formula)


def to_latex(formula: str) -> str:
    """A formula that LaTeX can set."""
    formula = _with_names(_NAME.sub(_as_symbol, formula), lambda name: rf"\text{{{escape(name)}}}")
    # Braces that a reader would not have typed
    return re.sub(r"(?<![\w^}\\])\{([A-Za-z](?:_\{\d+\})?)\}(?![\^_{])", r"\1", formula)


def _tree(formula: str) -> ElementTree.Element:
    try:
        root = convert_to_element(formula)
    except Exception as error:  # The converter has a class for each mistake, and no base.
        raise ValueError(f"an op's formula is not valid LaTeX: {to_latex(formula)}") from error
    for element in root.iter():
        text = html.unescape(element.text or "")  # The converter leaves entities in its text.
        is_name = re.fullmatch("hex:([0-9a-f]*)", text)
        element.text = bytes.fromhex(is_name[1]).decode() if is_name else text
    return root


@functools.lru_cache(maxsize=4096)
def to_mathml(formula: str) -> str:
    """A formula that a browser can set, with no script or font to fetch."""
    root = _tree(_NAME.sub(_as_symbol, formula))
    root.attrib = {"displaystyle": "true"}
    for row in root.iter():
        for i, element in enumerate(row):
            if element.tag in ("mo", "mi"):
                _set_as_tex_does(element, row[i - 1] if i else None, row[i + 1 : i + 2])
    for script in [*root.iter("msub"), *root.iter("msubsup"), *root.iter("msup")]:
        for element in script[1].iter("mo"):  # TeX sets j=1 tight in an index.
            element.attrib |= _TIGHT
    if re.fullmatch(r"[-+=]|\\(c?dots?|odot|times|to|star|leftarrow)", formula):
        # Browsers disagree on the space around an operator that stands alone, so CSS sets it.
        root.set("class", "operator")
        for element in root.iter("mo"):
            element.attrib |= _TIGHT
    return ElementTree.tostring(root, encoding="unicode")


def _set_as_tex_does(element: ElementTree.Element, before: Any, after: list[Any]) -> None:
    """A browser knows neither a sign from a subtraction, nor a function from a variable."""
    text = element.text or ""
    if text in ("∂", "Δ"):
        element.tag, element.attrib = "mi", {"mathvariant": "normal"}
    elif text in ("∑", "∏", "⊙", "⨀"):
        element.set("largeop", "false")
    elif text in ("⊤", "(", ")") or (text == "−" and getattr(before, "text", "") in ("(", ",")):
        element.attrib |= _TIGHT
    elif len(text) > 1 and text.isalpha():
        element.tag = "mo"
        element.attrib["lspace"] = "0" if before is None or before.tag == "mo" else "0.17em"
        element.attrib["rspace"] = "0" if after and after[0].text == "(" else "0.17em"


@functools.lru_cache(maxsize=4096)
def to_text(formula: str) -> str:
    """A formula on one line of a terminal."""
    # A number stays in one piece: -2e-7.
    formula = re.sub(r"(?<=\d) \\times 10\^\{(-?\d+)\}", lambda m: words(f"e{m[1]}"), formula)
    formula = re.sub(r"-(?=\d)", lambda _: words("-"), formula)
    text = " ".join(_flat(_tree(formula)).split())
    text = re.sub(r"(^|[(\[,=/^] ?)− ", r"\1−", text)  # a sign, and no subtraction
    return re.sub(r"(?<=[(\[]) | (?=[)\],])", "", text).replace("−", "-")


def _flat(element: ElementTree.Element) -> str:
    parts = [_flat(child) for child in element]
    text = element.text or ""
    match element.tag, [part.strip() for part in parts]:
        case "mfrac", [top, bottom]:
            product = len(element[1]) > 1 and not re.fullmatch(r"∂.*|[\d.e-]+", bottom)  # 2x
            top = f"({top})" if top.startswith("-") else _group(top)
            bottom = f"({bottom})" if product else bottom if bottom[:1] == "∂" else _group(bottom)
            return f" {top}/{bottom} "
        case "msup", [base, power]:
            return base + {"2": "²", "3": "³", "⊤": "ᵀ"}.get(power, f"^{_group(power)}") + " "
        case "msub" | "munder", [base, index]:
            return f"{base}_{_group(index)}" + " " * (base in ("∑", "∏", "max", "min", "log"))
        case "msubsup" | "munderover", [base, index, power]:
            return f"{base}_{_group(index).replace(' = ', '=')}^{_group(power)} "
        case "mover", [base, _]:
            return unicodedata.normalize("NFC", base + "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "msqrt", _:
            return f"√{_group(''.join(parts).strip())}"
        case "mspace", _:
            return " "
        case "mo" | "mi", _ if text and text in "+−-=<>≤≥≠·⋅×⊙←":
            return f" {text} "
        case "mo" | "mi", _ if text in (",", "∑", "∏"):
            return f"{text} "
        case "mo" | "mi", _ if len(text) > 1:  # a function
            return f" {text} "
    return text + re.sub(r"(?<=[a-z]{2}) \(", "(", "".join(parts))


def _group(text: str) -> str:
    return f"({text})" if " " in text and not re.fullmatch(r"\([^()]*\)|− \S+", text) else text
