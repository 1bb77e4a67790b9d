"""`read_table`: a file as people save it reads like the clean one, or gets a message."""

import io
import re
import subprocess
import sys
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_xg as xg
from tinygrad_xg.data.delimited import Delimited

MELONS = pd.DataFrame(xg.data.watermelon_table("3.0", "zh"))
CLEAN = MELONS.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [list(MELONS), *MELONS.to_numpy().tolist()]
SEMICOLONS = CLEAN.replace(",", ";")


def workbook(sheets, corner="Z99"):
    """A minimal xlsx file."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    file, kind = io.BytesIO(), "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(file, "w") as archive:
        names = links = ""
        for i, (name, rows) in enumerate(sheets.items()):
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            sheet = f'<dimension ref="A1:{corner}"/><sheetData>{data}</sheetData>'
            archive.writestr(f"xl/worksheets/{i}.xml", f"<worksheet>{sheet}</worksheet>")
            names += f'<sheet name="{name}" r:id="r{i}"/>'
            links += (
                f'<Relationship Id="r{i}" Type="{kind}/worksheet" Target="worksheets/{i}.xml"/>'
            )
        root = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>'
        )
    return file.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return xg.data.read_table(path, **options)

    return read


def values(table):
    return {name: table[name].tolist() for name in table.columns}


SAME = {
    "clean": CLEAN,
    "gbk": CLEAN.encode("gbk"),
    "mangled mark": f"?{CLEAN}".encode("gbk"),
    "mark and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": SEMICOLONS,
    "Chinese commas": "Title\n\n" + CLEAN.replace(",", "，").replace("\n", "\n\n", 3) + " \n",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": MELONS.to_csv(index=False, decimal=","),
    "runs of blanks": CLEAN.replace(",", "  ").replace("\n", " \n\t"),
    "stray spaces": CLEAN.replace(",", " , "),
    "title": f"西瓜 data 3.0\n\n{CLEAN}",
    "padded title": f"Melons;;;;;;;;;\n{SEMICOLONS}",
    "sep line": f"sep=;\n{SEMICOLONS}",
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n", 5) + " \n,,,,,,,,,\n",
    "row of dashes": f"{HEADER}\n-,,,,,,,-,-,\n{BODY}",
    "trailing commas": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "full-width digits": CLEAN.replace("0.697", "０．６９７"),
    "workbook": workbook({"a": ROWS}),
    "workbook with notes": workbook({"n": [["Hi"]], "a": [["", *r] for r in ROWS]}),
    "workbook with a title": workbook({"a": [["Title"], *ROWS]}),
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_reads_like_the_clean_file(read, form):
    table = read(SAME[form])
    assert values(table) == MELONS.to_dict("list")
    assert table.row_numbers == ["编号"] and table.features == list(MELONS)[1:]


SETTLED = [
    (f"Saved,today\n{CLEAN}", "line 1, 'Saved,today'.*`skip` to 1", {"skip": 1}),
    (f"id,kind,,,,,,number,,\n{CLEAN}", "line 2 looks like the header.*`skip` to 1", {"skip": 1}),
    (MELONS.T.to_csv(header=False), "`transpose`", {"transpose": True}),
]


@pytest.mark.parametrize(("content", "message", "options"), SETTLED, ids=range(len(SETTLED)))
def test_the_option_that_a_message_names_settles_it(read, content, message, options):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert values(read(content, **options)) == MELONS.to_dict("list")


REFUSED = {
    "empty": ("\n", "it is empty"),
    "header only": (HEADER, "no rows"),
    "cut short": (CLEAN[:-12], "line 18.*cut short"),
    "cut in a quote": (CLEAN + '18,a,a,a,a,a,a,1,1,"是', "line 19.*cut short"),
    "long row": (CLEAN.replace("0.634", "0,634"), "line 4.*into 11, but most lines have 10"),
    "word": (CLEAN.replace("0.634", "about 0.6"), "line 4, under '密度': 'about 0.6'"),
    "letter o": (CLEAN.replace("0.634", "O.634"), "line 4, under '密度'"),
    "infinite": (CLEAN.replace("0.634", "1e999"), "line 4, under '密度'"),
    "underscore": (CLEAN.replace("0.634", "1_2"), "line 4, under '密度'"),
    "two marks": (SEMICOLONS.replace("0.634", "0,634"), "line 4, under '密度': '0,634'"),
    "percent": ("a,b\n10%,x\n20%,y\n", "line 2, under 'a': '10%'"),
    "brackets": ("a,b\n(1.5),x\n(20),y\n3,x\n", r"line 2, under 'a': '\(1.5\)'"),
    "minus at the end": ("a,b\n15-,x\n20-,y\n3,x\n", "line 2, under 'a': '15-'"),
    "units": (f"{HEADER}\n,,,,,,,g/cm3,%,\n{BODY}", "line 2.*row of units"),
    "totals": (CLEAN + "合计,,,,,,,9.055,3.618,\n", "line 19.*totals"),
    "nameless totals": (CLEAN + ",,,,,,,9.055,3.618,\n", "line 19 is the sum"),
    "spelling": ("a,b\n1,Yes\n5,yes\n2,yes\n", "line 2, under 'b': 'Yes' is spelled 'yes'"),
    "thousands or decimals": ("a;b\n1,234;x\n5,678;y\n", "'1,234'.*`decimal`"),
    "one column of decimal commas": ("density\n0,697\n0,774\n", "line 1.*`sep`"),
    "decimal commas and spaces, no header": ("0,697 0,460\n0,774 0,376\n", "'697 0'.*`sep`"),
    "numbers as names": ("0,1,2\n.5,.6,1\n.7,.8,0\n", "line 1 may hold names or data.*`header`"),
    "years as names": ("size,2020\n.5,.6\n.7,.8\n", "`header`"),
    "one name twice": ("a,a\n1,2\n", "two columns are named 'a'"),
    "zero byte": (CLEAN.replace("0.634", "0.6\0003").encode("utf-8-sig"), "line 4.*zero byte"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "no workbook, and it holds control"),
    "arff": ("% Melons\n@RELATION melons\n@attribute a numeric\n@data\n1\n2\n", "ARFF.*loadarff"),
    "libsvm": ("+1 1:-0.5 3:0.25\n-1 1:0.5 2:1e-3\n", "LIBSVM.*load_svmlight_file"),
    "cut workbook": (workbook({"a": ROWS})[:900], "cut short"),
    "empty workbook": (workbook({"a": []}), "no rows"),
    "vast workbook": (workbook({"a": ROWS}, "XFD1048576"), "claims to reach cell XFD1048576"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_doubtful_file_gets_one_line_that_names_it_and_the_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(ValueError, match=f"^cannot read .*table.csv: .*{message}") as error:
        read(content)
    assert "\n" not in str(error.value)


def test_colour_codes_are_kept_and_do_not_colour_the_report(read):
    table = read("size,kind\n7,\x1b[32mred\x1b[0m\n2,blue\n")
    assert values(table) == {"size": [7, 2], "kind": ["\x1b[32mred\x1b[0m", "blue"]}
    assert "\x1b" not in str(table)


def test_a_workbook_that_claims_terabytes_is_not_unpacked(read):
    file = io.BytesIO(workbook({"a": ROWS}))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.getinfo("xl/sharedStrings.xml").file_size = 2**42
    with pytest.raises(ValueError, match="claims to unpack to 4,398"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('a,b\n"1,234.5",x\n"2,000",y\n', {}, [1234.5, 2000]),
        ("a;b\n1.234,5;x\n2.000;y\n", {}, [1234.5, 2000]),
        ("a;b\n1\xa0234,5;x\n−2;y\n", {}, [1234.5, -2]),
        ("a;b\n1,234;x\n5,678;y\n", {"decimal": ","}, [1.234, 5.678]),
        ("a;b\n1,234;x\n5,678;y\n", {"decimal": "."}, [1234, 5678]),
        ("a\n0,697\n0,774\n", {"sep": ";"}, [0.697, 0.774]),
        ("a\n0.697\n0.774\n", {}, [0.697, 0.774]),
        ("a,b\n2,x\n3,y\n5more,z\n", {"text": ["A"]}, ["2", "3", "5more"]),
        ("a,b\n+,1\n-,2\nNone,7\n", {}, ["+", "-", "None"]),
        ("a,b\ne\u0301,1\n\xe9,2\n", {}, ["\xe9", "\xe9"]),
        ('a,b\n"x, ""y""\nz",1\nw,2\n', {}, ['x, "y"\nz', "w"]),
        (workbook({"one": [["a", "b"], [1, 2]], "two": [["a"], [7]]}), {"sheet": "two"}, [7]),
    ],
    ids=range(12),
)
def test_cells(read, content, options, expected):
    assert read(content, **options)["a"].tolist() == expected


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.0a"])
@pytest.mark.parametrize("with_id", [True, False])
@pytest.mark.parametrize("header", [True, False])
def test_the_header_is_told_from_data(read, version, with_id, header):
    frame = pd.DataFrame(xg.data.watermelon_table(version)).iloc[:, 1 - with_id :]
    table = read(frame.to_csv(index=False, header=header))
    assert table.header == header and table.shape == frame.shape
    assert table.row_numbers == ["ID" if header else "1"] * with_id


def test_a_label_may_be_named_like_one_of_its_values(read):
    assert read("密度,好瓜\n0.6,好瓜\n0.2,坏瓜\n").columns == ["密度", "好瓜"]


@pytest.mark.parametrize(
    ("name", "column", "counts"),
    [
        ("", [0, 7, 9, 30, 31, 40], True),
        ("sample", [4, 2, 6, 1, 3, 5], True),
        ("sample", [1, 2, 3, 5, 6, 7], True),
        ("学号", [301, 17, "", 5, 99, 8], True),
        ("year", [2001, 2002, 2003, 2004, 2005, 2006], False),
        ("grade", [1, 2, 3, 1, 2, 3], False),
    ],
)
def test_row_numbers(read, name, column, counts):
    table = read(f"{name},y\n" + "".join(f"{x},a\n" for x in column))
    assert len(table.row_numbers) == counts


def test_the_report(read):
    table = read("Melons\nID,size,色泽\n1,?,青绿\n\n2,0.5,\n3,-,NA\n4,2,乌黑\n")
    assert table.empty == {"size": 2, "色泽": 2}
    assert table.frame.index.tolist() == [3, 5, 6, 7]
    assert re.sub(r".*table\.csv", "", str(table)).splitlines() == [
        ": 4 rows, 3 columns, 4 empty cells (utf-8 text, split at commas)",
        "  ID    row numbers, left out of the features",
        "  size  number  from 0.5 to 2; 2 empty",
        "  色泽  text    '青绿', '乌黑'; 2 empty",
        "Line 1 was taken for a title: 'Melons'.",
    ]


def test_samples_in_columns_show_in_the_shape_and_can_be_turned(read):
    X, _ = xg.data.watermelon("3.0a")
    content = workbook({"a": X.T.tolist()[:1] * 2 + X.T.tolist()[1:]})
    assert "3 rows, 17 columns" in str(read(content)) and "`transpose`" in str(read(content))
    assert np.array_equal(read(content, transpose=True).frame.iloc[:, 1:], X)


def test_chinese_far_down_a_file_is_still_read(read):
    assert read("x,y\n" + "0.125,plain\n" * 30_000 + "0.5,瓜\n")["y"][-1] == "瓜"


def test_a_gbk_header_above_numbers_is_enough(read):
    numbers = MELONS[["密度", "含糖率"]].assign(好瓜=1)
    assert values(read(numbers.to_csv(index=False).encode("gbk"))) == numbers.to_dict("list")


def two_columns(names, rows=17):
    return f"{names}\n" + "".join(f"0.{i * 37 % 991},0.{i * 53 % 997}\n" for i in range(rows))


@pytest.mark.parametrize("rows", [2, 17, 3000])
@pytest.mark.parametrize("names", ["密度,含糖率", "x,好瓜", "x,是", "编号,类别", "面积,价格"])
def test_gbk_needs_no_option(read, names, rows):
    assert read(two_columns(names, rows).encode("gbk")).columns == names.split(",")


@pytest.mark.parametrize("rows", [17, 3000])
@pytest.mark.parametrize("names", ["T (°C),y", "Température,y", "año,precio", "Preis (€),y"])
def test_a_western_excel_needs_no_option(read, names, rows):
    table = read(two_columns(names, rows).encode("cp1252"))
    assert table.columns == names.split(",") and "Windows-1252" in str(table)


@pytest.mark.parametrize(("names", "encoding"), [("밀도,당도", "cp949"), ("größe,y", "cp1252")])
def test_an_encoding_that_is_given_is_used(read, names, encoding):
    table = read(two_columns(names).encode(encoding), encoding=encoding)
    assert table.columns == names.split(",") and encoding in str(table)


def test_a_tab_among_other_blanks_is_one_of_them(read):
    table = read('1.5   8   ?   70\t"a b"\n2.5   6   9.0   71\t"c d"\n3.5   4   7.0   70\t"a b"\n')
    assert table.shape == (3, 5) and table["5"].tolist() == ["a b", "c d", "a b"]
    assert read("1.5 2 m\tx\n2.5 3\ty\n1.5 2 m\tx\n", text=["1"], header=False).shape == (3, 2)


TWO = "0.697,0.46\n0.774,0.376\n0.634,0.264\n"


@pytest.mark.parametrize(
    ("title", "rows"),
    [
        ("Melon data", TWO.replace(",", " ")),
        ("Melon data", TWO.replace(",", "\t")),
        ("Melon data", TWO.replace(",", ", ")),
        ("Source: Zhou", TWO.replace(",", " ")),
        ("Melon data, spring 2016", TWO),
        ("Melons, spring", "color,ripe\ngreen,yes\ndark,no\ngreen,no\n"),
        ("Melons,2016", "green,0.5\ndark,0.7\ngreen,0.2\nlight,0.3\n"),
    ],
    ids=range(7),
)
def test_a_title_in_two_cells_is_neither_names_nor_a_sample(read, title, rows):
    with pytest.raises(ValueError, match=f"line 1.*'{title}'.* a title.*`skip` to 1"):
        read(f"{title}\n{rows}")
    assert values(read(f"{title}\n{rows}", skip=1)) == values(read(rows))


@pytest.mark.parametrize("names", ["density, sugar", "Density, Sugar", "Age,income", "X, y"])
def test_two_names_are_still_a_header(read, names):
    assert read(f"{names}\n{TWO}").shape == (3, 2)


def test_a_space_after_each_comma_is_no_separator(read):
    assert read("Melons again\nsize, ripe\nbig, yes\nbig, no\n").columns == ["size", "ripe"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=5),
    st.sampled_from(",;\t| "),
    st.sampled_from(".,"),
)
def test_numbers_come_back_to_the_last_bit(read, numbers, sep, decimal):
    frame = pd.DataFrame({"x": [*numbers, -0.25], "y": "word"})
    assert values(read(frame.to_csv(index=False, sep=sep, decimal=decimal))) == frame.to_dict(
        "list"
    )


LONG = [["ID", "size", "kind", "mass"]] + [
    [str(i), f"{i % 7}.5", "ab"[i % 2], str(i % 5 * 3)] for i in range(1, 260)
]
ODD_CELLS = [
    *["", " ", "?", " NA", "-", "–", "nan", "NAN", "inf", "1e999", "1e3", "+2", " 2 ", "1_2", "x"],
    *["True", "1,5", "1.234", '"1,234"', '"2"', '"a\nb"', '"open', 'a"b', "１２", "a\u3000b", "A"],
    *["9" * 25, "0.1234567890123456789", "total", "\r", "\n", "\n \n", "\t", ";", ",", ",,", "#"],
]


def outcome(read, content, **options):
    try:
        table = read(content, **options)
    except ValueError as error:
        return str(error)
    return table.frame.to_csv(), table.report()


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(-40, -1), st.integers(0, 3), st.sampled_from(ODD_CELLS)), max_size=2
    ),
    st.sampled_from([",", ";", "\t", " ", ", "]),
    st.sampled_from(["\n", "\r\n", ",\n"]),
    st.sampled_from(["", "Melons\n\n"]),
    st.booleans(),
)
def test_pandas_reads_a_long_file_as_it_is_read_row_by_row(read, faults, sep, end, title, commas):
    rows = [
        [cell.replace(".", ",") if commas and "," not in sep else cell for cell in row]
        for row in LONG
    ]
    for row, column, cell in faults:
        rows[row][column] = cell
    content = title + "".join(sep.join(row) + end.replace(",", sep) for row in rows)
    with mock.patch.object(Delimited, "parse", return_value=None):
        expected = outcome(read, content)
    assert outcome(read, content) == expected


def test_a_regular_file_needs_no_more_than_its_top_split_row_by_row(read):
    content = "".join(",".join(row) + "\n" for row in LONG) + "\n260,?,,\n"
    file = Delimited(content.encode(), None, None, 0)
    columns, lines = file.parse(2, {0: True, 1: True, 2: False, 3: True}, ".")
    assert lines[-2:].tolist() == [260, 262] and columns[1][0] == 1.5
    with pytest.raises(ValueError, match=r"line 263.*cut short"):
        read(content + "261,2.5")


@pytest.mark.parametrize("other", ["1,a,", '1,"a,b",2'])
def test_a_short_row_far_down_is_not_taken_for_one_with_an_empty_cell(read, other):
    content = "x,y,z\n" + "1,a,2\n" * 300 + f"{other}\n1,a,\n"
    assert read(content).shape == (302, 3)
    with pytest.raises(ValueError, match=r"line 304.*cut short"):
        read(content + "1,a\n")


def test_numbers_far_down_a_file_come_back_to_the_last_bit(read):
    numbers = np.random.default_rng(0).normal(size=400) * 10.0 ** np.arange(-200, 200)
    for options in ({}, {"sep": ";", "decimal": ","}):
        content = pd.DataFrame({"x": numbers, "y": "a"}).to_csv(index=False, **options)
        assert read(content)["x"].tolist() == numbers.tolist()


def test_pandas_waits_until_a_table_is_read():
    program = "import sys, tinygrad_xg.data, tinygrad_xg.cli.train; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "tinygrad_xg.data" in loaded and not {"pandas", "chardet"} & set(loaded)
