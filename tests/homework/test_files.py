"""The command, on rosters and answers as teachers save them."""

import csv
import html
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

import tinygrad_xg as xg
from tests.homework.students import Student, hand_in, read_sheet
from tinygrad_xg.cli import main
from tinygrad_xg.teaching.formulas import to_mathml


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, f"homework {line}")


def write(roster, options="", encoding="utf-8"):
    Path("roster.csv").write_bytes(roster.encode(encoding))
    return run(f"write roster.csv {options}")


def cells(path):
    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


def right_answers(folder="homework"):
    sheets = map(read_sheet, sorted(Path(folder, "sheets").iterdir()))
    return {id: Student().network(numbers) for id, numbers in sheets}


def refusal(result):
    (message,) = result.output.splitlines()
    assert result.exit_code and message.startswith("Error: ")
    return message


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_chinese_roster_from_sheets_to_scores(encoding):
    roster = "机器学习点名册,,,\r\n课程编号,CS01,学期,秋\r\n序号,学 号,姓 名,班级\r\n"
    roster += (
        "1,007,学生甲,一班\r\n2,202301020304,学生甲,一班\r\n,,,\r\n3,A09,,二班\r\n教师签字：,,,\r\n"
    )
    assert "3 份作业" in write(roster, "--lang zh", encoding).output
    students = [["学号", "姓名"], ["007", "学生甲"], ["202301020304", "学生甲"], ["A09", ""]]
    assert [row[:2] for row in cells("homework/answers.xlsx")] == students
    answers = right_answers()
    answers["A09"]["g_1"] = -float(answers["A09"]["g_1"])
    hand_in(Path(), {"a09": answers["A09"], "7": answers["007"]})
    assert run("mark homework answers.csv").exit_code == 0
    assert [row[:5] for row in cells("scores.xlsx")] == [
        ["学号", "姓名", "得分", "满分", "评语"],
        ["007", "学生甲", 15, 15, ""],
        ["202301020304", "学生甲", "", 15, "未作答。"],
        ["A09", "", 14, 15, "g_1：符号反了。"],
    ]


def test_another_process_marks_from_the_key_alone():
    write("id\n001\n")
    hand_in(Path(), right_answers())
    shutil.move("homework/key.json", "key.json")
    shutil.rmtree("homework")
    line = "-m tinygrad_xg homework mark key.json answers.csv -o scores.csv"
    subprocess.run([sys.executable, *line.split()], check=True, capture_output=True)
    assert Path("scores.csv").read_text("utf-8-sig").splitlines()[1].startswith("001,,15,15,,right")


def test_numbers_depend_on_the_seed_and_the_id_alone():
    write("id\n1\n2\n", "-o first")
    write("id\n3\n02\n", "-o second")
    write("id\n2\n", "-o third --seed 1")
    assert (
        right_answers("first")["2"] == right_answers("second")["02"] != right_answers("third")["2"]
    )


TEXTS = [
    "=1+1",
    "<script>x</script>",
    "../../up",
    "CON",
    "a:b*",
    "a?b?",
    "<r>&</r>",
    "{=A1}",
    "{x}",
    "NA",
    "@x",
]


def test_students_text_stays_text(tmp_path):
    write("id,name\n" + "".join(f"{text},{text}\n" for text in TEXTS), "--title <i>")
    for kind in ("sheets", "solutions"):
        page = Path(f"homework/{kind}.html").read_text("utf-8")
        assert "<script" not in page and "<h1>&lt;i&gt;" in page
        assert list(map(html.unescape, re.findall("<bdi>(.*?)</bdi>", page))) == TEXTS
        names = [path.name for path in Path("homework", kind).iterdir()]
        assert len(names) == len(TEXTS) and all(re.fullmatch(r"\d\d-\w+\.html", x) for x in names)
    run("mark homework homework/answers.xlsx")
    for path in ("homework/answers.xlsx", "scores.xlsx"):
        assert [row[:2] for row in cells(path)[1:]] == [[text, text] for text in TEXTS]
        with zipfile.ZipFile(path) as book:
            assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    run("mark homework homework/answers.xlsx -o scores.csv")
    rows = list(csv.reader(Path("scores.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1][:2] == ["'=1+1"] * 2 and rows[-1][:2] == ["'@x"] * 2


def test_a_sheet_holds_no_answer_and_the_solution_works_each_out():
    write("id\n1\n")
    sheet, solution = (
        Path(f"homework/{x}.html").read_text("utf-8") for x in ("sheets", "solutions")
    )
    for answer in right_answers()["1"].values():
        assert answer.lstrip("-") not in sheet and f"<mark>{to_mathml(answer)}</mark>" in solution


def test_the_working_adds_up():
    """Each line, read as arithmetic, gives the result that it prints."""
    write("id\n1\n", "--inputs 3 --hidden 3 --outputs 2")
    page = Path("homework/solutions.html").read_text("utf-8").replace("</mfrac>", "*")
    page = re.sub("<mfrac>.*?2</mn></mrow>", "0.5", page).replace("<mn>2</mn></msup>", "**2")
    lines = [re.sub("<.*?>", "", x) for x in re.findall("<dd>(.*?)</dd>", page) if "<mark>" in x]
    assert len(lines) == 36
    for line in lines:
        _, worked, result = line.translate(str.maketrans("×−[]", "*-()")).split("=")
        assert eval(worked, {"f": xg.book.sigmoid}) == pytest.approx(float(result), abs=2e-4)


@pytest.mark.parametrize(
    ("roster", "options", "message"),
    [
        ("id,name\n7,a\n007,b\n", "", "lines 2 and 3 both have the id '7'"),
        ("id,name\n1,a\n,b\n", "", "line 3 has no id"),
        ("id\n2.02301E+11\n", "", "lost its last digits"),
        ("001,a\n002,b\n", "", "set --id"),
        ("name\na\na\n", "--id name", "lines 2 and 3"),
        ("id,name\n", "", "0 rows"),
        ("", "", "empty"),
        ("id\n" + "1\n" * 5001, "", "1 to 5,000"),
        ("id\n1\n", "--name nickname", "no column 'nickname'"),
        ("id\n1\n", "--eta nan", "--eta"),
        ("id\n1\n", "--decimals 3", "Raise --decimals"),
        ("id\n1\n", "--decimals 99", "--decimals"),
        ("id\n1\n", "--hidden 5", "--hidden"),
        ("id\n1\n", "-o .", "not empty"),
        ("id\n1\n", "-o roster.csv", "roster.csv"),
    ],
    ids=lambda x: x[:20],
)
def test_a_bad_roster_or_option_gets_one_line_and_writes_nothing(roster, options, message):
    assert message in refusal(write(roster, options))
    assert [path.name for path in Path().iterdir()] == ["roster.csv"]


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (("\n002", "\n003"), "", "line 3 of answers.csv has the id '003'"),
        (("\n002", "\n001"), "", "lines 2 and 3"),
        (("\n002", "\n"), "", "line 3 has no id"),
        (("g_1", "g"), "", "no column 'g_1'"),
        (("", ""), "-o answers.csv", "would replace an input"),
        (("", ""), "-o homework/answers.xlsx", "would replace an input"),
        (("", ""), "-o scores.txt", ".xlsx or .csv"),
    ],
)
def test_answers_that_cannot_be_placed_get_one_line(edit, options, message):
    write("id\n001\n002\n")
    path = hand_in(Path(), right_answers())
    path.write_text(path.read_text().replace(*edit))
    assert message in refusal(run(f"mark homework answers.csv {options}"))
    assert not Path("scores.xlsx").exists()
