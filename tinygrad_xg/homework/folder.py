"""Writing a class's homework into a folder, and marking from the key in it."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..atomic import write_file
from ..ops import OPS, Array, Op
from ..teaching.words import Words
from .function import Function
from .graph import questions
from .marking import Mark, mark_sheet
from .network import QUESTIONS, Network
from .numbers import draw_for
from .pages import page, sheet_and_solution
from .questions import Question, boxes, solve
from .tables import canonical, number, read_students, save
from .words import WORDS

VERSION = 1  # of the key
type Sheet = tuple[dict[str, Array], list[Question]]
_HEADINGS = ("id", "name", "score", "out of", "comment")


@np.errstate(all="ignore")  # Some draws, and some slips, leave a function's domain.
def write(
    roster: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    problem: Network | Function = Network(),  # noqa: B008
    *,
    lang: str = "en",
    decimals: int = 4,
    seed: int = 0,
    title: str | None = None,
    **reading: Any,
) -> list[str]:
    """Fill a new folder with sheets, solutions, a table for the answers and the key.

    It returns the students' ids. `id` and `name` give the headings of those columns of the roster
    where they are unusual, and `skip`, `sheet` and `encoding` are as in `read_table`.

    >>> home = getfixture("tmp_path")
    >>> _ = (home / "roster.csv").write_text("id\\n001\\n002\\n")
    >>> xg.homework.write(home / "roster.csv", home / "week5")
    ['001', '002']
    >>> sorted(path.name for path in (home / "week5").iterdir())
    ['answers.xlsx', 'key.json', 'sheets', 'sheets.html', 'solutions', 'solutions.html']
    """
    say, folder = Words(lang, WORDS), Path(folder).expanduser()
    title = title or say("homework")
    if decimals not in range(2, 8) or seed < 0:
        raise ValueError(f"`decimals` is 2 to 7 and `seed` at least 0, not {decimals} and {seed}")
    if folder.exists() and any(folder.iterdir()):  # Its key may be the only one to sheets in use.
        raise FileExistsError(f"{folder} is not empty. Choose a new folder")
    students = read_students(roster, **reading)
    exercises = list(draw_for([canonical(s.id) for s in students], problem.draw, decimals, seed))
    pairs = list(zip(students, exercises, strict=True))
    columns = _columns((exercise.givens, exercise.questions) for exercise in exercises)
    sections = [sheet_and_solution(*pair, title, say, decimals) for pair in pairs]
    entries = [{"id": s.id, "name": s.name, "givens": e.givens, "ops": e.ops} for s, e in pairs]
    key = {"format": "tinygrad_xg homework", "version": VERSION, "lang": lang, "decimals": decimals}

    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(key | {"students": entries}, default=lambda x: x.tolist())
    write_file(folder / "key.json", text)
    blank = pd.DataFrame(
        {say("id"): [s.id for s in students], say("name"): [s.name for s in students]}
    )
    save(blank.reindex(columns=[*blank, *columns]), folder / "answers.xlsx")
    for kind, each in zip(("sheets", "solutions"), zip(*sections, strict=True), strict=True):
        (folder / kind).mkdir()
        write_file(folder / f"{kind}.html", page(list(each), title, say))
        for n, (student, section) in enumerate(zip(students, each, strict=True), 1):
            # With its number, a name is unique on every file system, and is not Windows's CON.
            stem = re.sub(r"[^\w-]+", "_", f"{n:0{len(str(len(students)))}}-{student.id[:40]}")
            write_file(folder / kind / f"{stem}.html", page([section], title, say))
    return [student.id for student in students]


def _columns(sheets: Iterable[Sheet]) -> tuple[str, ...]:
    """The boxes of all the sheets. They differ where a function branches on its values."""
    found: dict[str, None] = {}
    for givens, asks in sheets:
        known = solve(givens, asks)
        own = [x for q in asks if q.asked for _, x in boxes(q.name, known[q.name].value.shape)]
        names = [*givens, *(q.name for q in asks)]
        for group in (names, [*own, *(word for key in _HEADINGS for word in WORDS[key])]):
            if twice := [name for name, count in Counter(group).items() if count > 1]:
                raise ValueError(f"two columns would be headed {twice[0]!r}. Rename that variable")
        found |= dict.fromkeys(own)
    return tuple(found)


@np.errstate(all="ignore")
def mark(
    key: str | os.PathLike[str],
    answers: str | os.PathLike[str],
    *,
    ops: Iterable[Op] = (),
    **reading: Any,
) -> pd.DataFrame:
    """Mark a table of answers, and return the scores with a row for each student of the roster.

    `key` is the folder that `write` filled, or the key.json from it. `ops` are any of your own
    that the problem used. The other options are as for the roster.

    >>> home = getfixture("tmp_path")
    >>> _ = (home / "roster.csv").write_text("id\\n001\\n")
    >>> _ = xg.homework.write(home / "roster.csv", home / "week5")
    >>> scores = xg.homework.mark(home / "week5", home / "week5/answers.xlsx")
    >>> scores.loc[0, ["ID", "Comment", "b_1"]].tolist()
    ['001', 'No answers.', 'blank']
    """
    path = Path(key).expanduser()
    path = path / "key.json" if path.is_dir() else path
    say, decimals, sheets, columns = _read_key(path, OPS | {op.name: op for op in ops})
    rows = {canonical(row.id): row for row in read_students(answers, columns, **reading)}
    ids = {canonical(id) for id, _ in sheets}
    if stranger := next((row for id, row in rows.items() if id not in ids), None):
        raise ValueError(
            f"line {stranger.line} of {os.fspath(answers)} has the id {stranger.id[:40]!r}, which "
            "got no sheet. Correct it, or remove the line"
        )
    table = []
    for (id, name), sheet in sheets.items():
        cells = row.cells if (row := rows.get(canonical(id))) else dict.fromkeys(columns, "")
        marks = list(mark_sheet(*sheet, {x: number(cells[x]) for x in cells}, decimals))
        summary = zip(map(say, _HEADINGS), (id, name, *_score(marks, say)), strict=True)
        table.append(dict(summary) | {mark.column: say(mark.verdict) for mark in marks})
    return pd.DataFrame(table).astype({say("score"): "Int64"})


def _score(marks: list[Mark], say: Words) -> tuple[int | None, int, str]:
    """The score, the most that it could be, and a comment that names each slip."""
    if all(mark.verdict == "blank" for mark in marks):
        return None, len(marks), say("absent")
    slips: dict[str, list[str]] = {}
    for mark in marks:
        slips.setdefault(mark.slip, []).append(mark.column)
    remarks = (say("remark", boxes=", ".join(slips[x]), slip=say(x)) for x in slips if x)
    earned = sum(mark.verdict in ("right", "carried") for mark in marks)
    return earned, len(marks), "".join(remarks).strip()


def _read_key(
    path: Path, ops: dict[str, Op]
) -> tuple[Words, int, dict[tuple[str, str], Sheet], tuple[str, ...]]:
    """The language, the decimals, the sheet for each id and name, and the columns."""
    try:
        key = json.loads(path.read_bytes())
        if key["version"] > VERSION:
            raise ValueError(f"{path} is from a later release. Upgrade tinygrad_xg to mark with it")
        sheets = {
            (each["id"], each["name"]): (
                {name: np.array(x) for name, x in each["givens"].items()},
                questions(each["ops"], ops) if each["ops"] else QUESTIONS,
            )
            for each in key["students"]
        }
        return Words(key["lang"], WORDS), key["decimals"], sheets, _columns(sheets.values())
    except json.JSONDecodeError, UnicodeError, LookupError, TypeError:
        raise ValueError(f"{path} is not the key.json of a homework, or is damaged") from None
