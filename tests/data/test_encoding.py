"""`Encoder`."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg.data import Encoder

TRAINING = "ID,size,color\n1,3,green\n2,5,dark\n3,,\n4,100,light\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_text(content, "utf-8")
        return xg.data.read_table(tmp_path / "table.csv", **options)

    return read


def test_only_the_training_rows_shape_the_code(read):
    table = read(TRAINING)
    encoder = Encoder.fit(table, rows=[0, 1, 2])
    assert encoder.names == ["size", "color=dark", "color=green"]
    X = encoder.transform(table, allow_unseen=True)
    assert X.tolist() == [[-1, 0, 1], [1, 1, 0], [0, 0, 0], [96, 0, 0]]
    with pytest.raises(ValueError, match="line 5, under 'color': 'light' was not in the training"):
        encoder.transform(table)


def test_a_saved_encoder_matches_columns_by_name(read, tmp_path):
    xg.save(Encoder.fit(read(TRAINING), rows=[0, 1]).state_dict(), tmp_path / "saved")
    encoder = Encoder(xg.load(tmp_path / "saved"))
    X = encoder.transform(read("Color,extra,SIZE\ndark,x,6\n"))
    assert X.tolist() == [[2, 1, 0]]
    assert {n: c.tolist() for n, c in encoder.inverse(X).items()} == {
        "size": [6],
        "color": ["dark"],
    }
    with pytest.raises(ValueError, match="no column 'size', 'color'"):
        encoder.transform(read("weight\n1\n"))
    with pytest.raises(ValueError, match="line 2, under 'size': 'big' is not a number"):
        encoder.transform(read("size,color\nbig,dark\n"))


def test_the_next_file_keeps_the_types_of_the_first(read):
    encoder = Encoder.fit(read("doors,size\n02,3\nmany,5\nfew,4\n"))
    table = read("doors,size\n02,1\n02,2\n02,3\n", like=encoder)
    assert table.row_numbers == []
    assert encoder.transform(table)[0, :3].tolist() == [1, 0, 0]


def test_constant_and_empty_columns_are_harmless(read):
    table = read("a,b,c\n" + "0.1,,x\n" * 7)
    assert np.allclose(Encoder.fit(table).transform(table), [0, 1])


def test_numbers_as_categories_or_in_their_own_units(read):
    table = read("y\n-1\n1.0\n1\n3\n")
    assert Encoder.fit(table, categorical=True).names == ["y=-1", "y=1", "y=3"]
    assert Encoder.fit(table, scale=False).transform(table).ravel().tolist() == [-2, 0, 0, 2]


@pytest.mark.parametrize("n", [17, 50_000, pytest.param(10**6, marks=pytest.mark.system)])
def test_a_column_with_a_value_for_each_row_is_named_and_refused(read, n):
    table = read("name,size\n" + "".join(f"melon {i},0.5\n" for i in range(n)))
    with pytest.raises(ValueError, match=f"column 'name' has {n:,} different values"):
        Encoder.fit(table)


def test_a_code_too_large_for_memory_is_refused(read):
    encoder = Encoder({"a": {"type": "text", "categories": [f"w{i}" for i in range(100_001)]}})
    with pytest.raises(ValueError, match=r"10,000 × 100,001 numbers.*Leave out 'a'"):
        encoder.transform(read("a\n" + "w1\n" * 10_000, header=True))


def test_names_in_another_case_are_matched_in_one_pass(tmp_path, monkeypatch):
    path, names = tmp_path / "wide.csv", [f"c{i}" for i in range(100)]
    rows = "\n" + ",".join(["0.5"] * 100) + "\n" + ",".join(["2.5"] * 100)
    path.write_text(",".join(names) + rows)
    encoder = xg.data.Encoder.fit(xg.data.read_table(path))
    path.write_text(",".join(names).upper() + rows)
    table, seen = xg.data.read_table(path), []
    monkeypatch.setattr("tinygrad_xg.data.table.loosely", lambda x: seen.append(x) or x.lower())
    assert encoder.transform(table).tolist() == [[-1] * 100, [1] * 100]
    assert len(seen) <= 4 * len(names)


@pytest.mark.parametrize("exponent", [-300, 0, 300])
def test_numbers_of_any_size_are_scaled(tmp_path, exponent):
    (tmp_path / "t.csv").write_text(f"x\n2e{exponent}\n6e{exponent}\n")
    table = xg.data.read_table(tmp_path / "t.csv")
    assert xg.data.Encoder.fit(table).transform(table).ravel() == pytest.approx([-1, 1])
