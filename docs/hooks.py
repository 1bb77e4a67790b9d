"""What MkDocs adds to the Markdown pages: navigation, live pages, a reference, formulas and source.

The reference is read from the imported package, since many of its functions are made at import.
"""

import functools
import html
import inspect
import json
import operator
import posixpath
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File, InclusionLevel

import tinygrad_xg as xg
from tinygrad_xg.cli.playground import examples

DOCS = Path(__file__).parent
MODULES = (
    "nn", "nn.functional", "nn.init", "optim", "optim.lr_scheduler", "linalg", "data", "book",
    "networks", "cluster", "distance", "sampling", "multiclass", "evaluation", "plots", "teaching",
    "homework", "checking", "training",
)  # fmt: skip
#: A link from a page to a file of the repository that may lie outside docs/.
UPWARD_LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
#: A row of a docstring's list of settings: names, a gap, and their meaning.
SETTING = re.compile(r"(\w+(?:, \w+)*)  +(.+)")
#: What the front page shows below its first paragraph. The frames follow the site's theme.
LIVE = """
<style>
.live { width: 100%; height: 640px; border: 1px solid #8884; border-radius: 8px; }
[data-md-color-scheme="default"] .live { color-scheme: light; }
[data-md-color-scheme="slate"] .live { color-scheme: dark; }
</style>

Press Play to train a network here, with the step that `fit` runs. Your own model can have such a
[playground](playground.md), and this one also opens [by itself](live/playground.html).

<iframe class="live" title="A playground" src="live/playground.html"></iframe>

Below is one backward pass through the book's network. Any loss can be a [lesson](teaching.md), and
this one also opens [by itself](live/lesson.html).

<iframe class="live" title="A lesson" src="live/lesson.html"></iframe>
"""


def on_config(config):
    config.nav = [{"Home": "index.md"}]
    for group in (DOCS / "index.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        rows = re.findall(r"^\| \[(.+?)\]\((.+?)\)", group, re.MULTILINE)
        config.nav.append({group.split("\n")[0]: [{title: entry(uri)} for title, uri in rows]})
    config.nav.append({"API": [f"api/{name}.md" for name in api()]})


def entry(uri):
    """A page or, for a folder's README, all the folder's pages."""
    if not uri.endswith("README.md"):
        return uri
    others = sorted({*(DOCS / uri).parent.glob("*.md")} - {DOCS / uri})
    return [uri, *(path.relative_to(DOCS).as_posix() for path in others)]


def on_files(files, config):
    linked = {
        outside(file.src_uri, link)
        for file in files.documentation_pages()
        for link in UPWARD_LINK.findall(file.content_string)
    }
    for path in sorted(linked - {None}):
        text = (DOCS.parent / path).read_text(encoding="utf-8")
        if not path.endswith(".md"):
            text = f"# `{path}`\n\n````{Path(path).suffix[1:]}\n{text}````\n"
        unlisted = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, f"source/{path}.md", content=text, inclusion=unlisted))
    for name, text in api().items():
        files.append(File.generated(config, f"api/{name}.md", content=text))
    for name, text in live().items():
        files.append(File.generated(config, f"live/{name}.html", content=text))


@functools.cache
def live():
    """The front page's playground, and its lesson on the first melon."""
    playground, (X, y) = examples(), xg.data.watermelon("3.0a")
    xg.manual_seed(0)
    net = xg.networks.BPNetwork(2, 2, 1, dtype=xg.float64)
    lesson = xg.explain(net.error(net(X[0]), y[:1]))
    return {"playground": playground.html(), "lesson": lesson.html()}


def on_page_markdown(markdown, page, **_):
    uri = page.file.src_uri

    def redirect(link):
        path = outside(uri, link[0])
        return "../" * uri.count("/") + f"source/{path}.md" if path else link[0]

    if uri == "index.md":
        page.meta["hide"] = ["navigation", "toc"]  # The frames need the width.
        markdown = markdown.replace("\n## ", f"{LIVE}\n## ", 1)
    if uri.startswith("source/"):  # Its links to docs/ lead to the top of the site.
        page.meta["search"] = {"exclude": not uri.endswith(".md.md")}
        return re.sub(r"\]\((\.\./)*docs/", "](" + "../" * uri.count("/"), markdown)
    markdown = re.sub(r"\$`(.+?) *`\$", r"$\1$", markdown)  # GitHub's other spelling of a formula
    return UPWARD_LINK.sub(redirect, markdown)


def on_page_content(content, **_):
    """Formulas become MathML, which browsers draw with no script."""

    def mathml(formula):
        display = "block" if formula[1] == "div" else "inline"
        return convert(html.unescape(formula[2]), display=display)

    return FORMULA.sub(mathml, content)


def on_post_build(config):
    """Tune the search's index."""
    path = Path(config.site_dir, "search", "search_index.json")
    index = json.loads(path.read_text(encoding="utf-8"))
    for entry in index["docs"]:  # Chinese has no spaces, so each character counts as a word.
        for field in ("title", "text"):
            entry[field] = re.sub("[\u4e00-\u9fff]", "\u200b\\g<0>\u200b", entry[field])
    # Left alone, a search for `gradcheck` prefers the rarer `GradcheckError`.
    entries = [entry for entry in index["docs"] if re.match("api/.*#", entry["location"])]
    names = [re.sub("<.*?>", "", entry["title"]).lower() for entry in entries]
    for entry, name in zip(entries, names, strict=True):
        entry["boost"] = 1 + 3 * sum(other.startswith(name) for other in set(names) - {name})
    path.write_text(json.dumps(index), encoding="utf-8")


def outside(uri, link):
    """The path from the repository's root to a link's target, if that is outside docs/."""
    path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(uri), link))
    return None if path.startswith("docs/") else path


@functools.cache
def api():
    """The Markdown of each page of the reference."""
    top = public(xg)
    tensor = {"Tensor": top.pop("Tensor")}
    functions = {n: top.pop(n) for n in [*xg.creation.__all__, *xg.functions.__all__] if n in top}
    pages = {
        "xg": page("xg", xg, top),
        "tensor": page("xg.Tensor", None, tensor, "xg"),
        "functions": page("Functions of tensors", None, functions, "xg"),
    }
    for name in MODULES:
        module = operator.attrgetter(name)(xg)
        rest = {n: x for n, x in public(module).items() if x is not top.get(n)}
        pages[name] = page(f"xg.{name}", module, rest)
    return pages


def public(module):
    names = getattr(module, "__all__", None) or [n for n in dir(module) if not n.startswith("_")]
    things = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
    return {name: thing for name, thing in things.items() if callable(thing) and is_ours(thing)}


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("tinygrad_xg")


def page(title, module, things, prefix=None):
    parts = [f"# {title}", prose(module) if inspect.ismodule(module) else ""]
    for name, thing in things.items():
        parts += [f"## `{name}`", signature(f"{prefix or title}.{name}", thing), prose(thing)]
        for label, member in members(thing).items():
            level = "###" if len(things) > 1 else "##"  # The page's contents list the second level.
            parts += [f"{level} `{name}.{label}`", signature(label, member), prose(member)]
    return "\n\n".join(parts)


def members(cls):
    """The documented methods and properties of a class, less those that Module's entry lists."""
    found = {}
    for base in reversed(cls.__mro__) if inspect.isclass(cls) else ():
        if is_ours(base) and (base is cls or base is not xg.nn.Module):
            found |= {name: getattr(cls, name) for name in vars(base) if not name.startswith("_")}
    return {
        name: member
        for name, member in sorted(found.items())
        if (isinstance(member, property) or is_ours(member)) and member.__doc__
    }


def signature(name, thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except TypeError, ValueError:  # A property or a plain exception has none.
        return ""
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    text = re.sub(r"<(?:class '|function )([\w.]+).*?>", r"\1", str(inspect.Signature(bare)))
    return f"```{{.python .signature .no-copy}}\n{name}{text}\n```"


def prose(thing):
    """A docstring as Markdown: examples become code, and a list of settings a table."""
    parts = []
    for block in re.split(r"\n\n+", inspect.cleandoc(thing.__doc__ or "")):
        rows = [SETTING.fullmatch(row) for row in re.sub(r"\n +", " ", block).splitlines()]
        if block.startswith(">>>"):
            parts.append(f"```{{.pycon .no-copy}}\n{block}\n```")
        elif len(rows) > 1 and all(rows):
            lines = (f"| `{row[1]}` | {inline(row[2])} |" for row in rows)
            parts.append("\n".join(["| Name | Meaning |", "|---|---|", *lines]))
        elif re.search(r"^ |\S  +\S", block, re.MULTILINE):
            parts.append(f"```{{.text .no-copy}}\n{block}\n```")
        else:
            parts.append(inline(block))
    return "\n\n".join(parts)


def inline(text):
    """Outside backticks, *, | and < are mathematics, and not markup."""
    pieces = text.split("`")
    pieces[::2] = [re.sub(r"[*|]", r"\\\g<0>", html.escape(p, quote=False)) for p in pieces[::2]]
    return "`".join(pieces)
