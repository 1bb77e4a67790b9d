"""`train FILE`, `predict` and `cluster`."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import tinygrad_xg as xg
from tinygrad_xg.cli import main

MELONS = pd.DataFrame(xg.data.watermelon_table("3.0"))
TRAIN = "train melons.csv --target ripe --epochs 20 --lr 0.03"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(MELONS, "melons.csv")


def save(frame, name, **options):
    frame.to_csv(name, index=False, **options)


def run(line):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def found(line):
    return json.loads(run(f"{line} --json").output)


def refusal(line):
    result = CliRunner().invoke(main, f"{line} --json", catch_exceptions=False)
    (message,) = result.output.splitlines()
    assert result.exit_code != 0 and message.startswith("Error: ") and "`" not in message
    return message


def test_train_leaves_out_the_row_numbers_and_predict_repeats_its_score():
    trained = found(TRAIN)
    assert trained["features"] == list(MELONS)[1:-1] and trained["classes"] == ["no", "yes"]
    assert (trained["training"]["rows"], trained["held_out"]["rows"]) == (13, 4)
    predicted = found("predict melons.safetensors melons.csv --allow-unseen")
    right = np.sum(predicted["predictions"]["prediction"] == MELONS.ripe)
    assert right == predicted["score"]["right"] >= 13
    assert right == trained["training"]["right"] + trained["held_out"]["right"]
    assert predicted["predictions"]["ID"] == list(range(1, 18))


def test_the_seed_decides_the_model():
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        run(f"{TRAIN} --seed {seed} -o {name}")
    a, b, c = (xg.load(name)["network"]["0.weight"].tolist() for name in "abc")
    assert a == b != c


def test_held_out_rows_do_not_shape_the_model():
    save(pd.DataFrame({"x": 2.0 ** np.arange(12), "y": list("ab") * 6}), "powers.csv")
    run("train powers.csv --target y --epochs 1")
    total = round(xg.load("powers.safetensors")["features"]["x"]["mean"] * 9, 6)
    assert total == int(total) and int(total).bit_count() == 9  # a sum of nine of the twelve


def test_regression_in_large_units_with_categories_and_gaps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.uniform(1e4, 2e4, 80), "town": rng.choice(["a", "b"], 80)})
    frame["price"] = 1e6 + 30 * frame.area + 2e5 * (frame.town == "a")
    frame.loc[3, "price"] = np.nan
    save(frame, "houses.csv")
    trained = found("train houses.csv --target price --epochs 40")
    assert trained["task"] == "regression" and trained["held_out"]["r2"] > 0.98
    assert "Rows left out because 'price' is empty: 1." in trained["notes"]
    Path("new.csv").write_text("town,area\na,15000\n")
    (price,) = found("predict houses.safetensors new.csv")["predictions"]["prediction"]
    assert price == pytest.approx(1.65e6, rel=0.02)


def test_predict_matches_by_name_and_names_what_does_not_match():
    run(f"{TRAIN} --test-fraction 0")
    expected = run("predict melons.safetensors melons.csv").stdout
    assert expected.startswith("line,ID,prediction,probability\n2,1,yes,")
    save(MELONS.iloc[:, -2::-1].assign(extra="x"), "new.csv", sep=";", decimal=",")
    assert run("predict melons.safetensors new.csv").stdout == expected

    save(MELONS.drop(columns=["root", "sugar"]), "new.csv")
    assert "no column 'root', 'sugar'" in refusal("predict melons.safetensors new.csv")
    save(MELONS.replace({"light": "blue"}), "new.csv")
    assert "line 6, under 'color': 'blue'" in refusal("predict melons.safetensors new.csv")
    assert "'blue'" in found("predict melons.safetensors new.csv --allow-unseen")["notes"][0]
    save(MELONS.replace({0.697: 1e300}), "new.csv")
    assert "line 2 has a number too large" in refusal("predict melons.safetensors new.csv")


def test_labels_that_are_no_known_class_are_named():
    run(f"{TRAIN} --test-fraction 0")
    save(MELONS.assign(ripe=MELONS.ripe + "."), "new.csv")
    predicted = found("predict melons.safetensors new.csv")
    assert predicted["score"] is None and len(predicted["predictions"]["prediction"]) == 17
    assert "no label is a known class: line 2, under 'ripe': 'yes.'" in predicted["notes"][0]
    save(MELONS.assign(ripe=["maybe", *MELONS.ripe[1:]]), "new.csv")
    assert "Counted as wrong: line 2" in run("predict melons.safetensors new.csv").stderr


def test_a_score_stands_beside_that_of_always_guessing_the_commonest_class():
    save(pd.DataFrame({"x": np.arange(40) % 7, "y": list("aaab") * 10}), "t.csv")
    line = "train t.csv --target y --epochs 1 --test-fraction 0.2"
    assert found(line)["held_out"]["baseline"] == 0.75
    assert run(line).output.count("against 0.750 for always the commonest class") == 2


@pytest.mark.parametrize(
    "ids",
    [
        list(range(18, 35)),
        *(
            [form.format(i) for i in range(17)]
            for form in ("0{}_01", "{:03}", "1101052001010100{:02}")
        ),
    ],
)
def test_predictions_stand_beside_their_ids_whatever_is_in_the_unused_columns(ids):
    melons = MELONS.rename(columns={"ID": "MelonId"}).assign(ticket=["PC 17", *range(16)], sort="a")
    save(melons, "melons.csv")
    run(f"{TRAIN} --ignore ticket --ignore sort --test-fraction 0")
    save(melons.drop(columns="ripe").assign(MelonId=ids, sort=["A", *"a" * 16]), "new.csv")
    predictions = found("predict melons.safetensors new.csv")["predictions"]
    assert list(predictions) == ["line", "MelonId", "prediction", "probability"]
    assert predictions["MelonId"] == ids


def test_a_model_of_format_1_predicts_as_it_did():
    model = Path(__file__).with_name("version-1.safetensors")
    Path("model").write_bytes(model.read_bytes())
    predictions = found("predict model melons.csv")["predictions"]
    assert predictions["probability"][:5] == pytest.approx(
        [0.5689, 0.5689, 0.5689, 0.566, 0.5689], abs=1e-4
    )
    assert "".join(word[0] for word in predictions["prediction"]) == "yyyyyynynnnnnnynn"


@pytest.mark.parametrize("encoding", ["cp936", "cp1252"])
def test_a_pipe_with_a_narrow_encoding_gets_readable_text(encoding):
    save(MELONS.assign(ripe=MELONS.ripe.map({"yes": "größer", "no": "瓜"})), "melons.csv")
    lines = ["explain", f"{TRAIN} --test-fraction 0", "predict melons.safetensors melons.csv"]
    program = f"""if True:
        from tinygrad_xg.cli import main
        for line in {lines}:
            main(line.split(), standalone_mode=False)"""
    narrow = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([sys.executable, "-c", program], env=narrow, capture_output=True)
    assert done.returncode == 0, done.stderr
    text = done.stdout.decode(encoding)
    assert "g_j = yhat_j (1 - yhat_j) (y_j - yhat_j)" in text
    assert {"cp936": "2,1,gr\\xf6\\xdfer,", "cp1252": "18,17,\\u74dc,"}[encoding] in text


def test_without_a_header_shifted_columns_are_refused():
    numbers = MELONS[["ID", "density", "sugar"]].assign(ripe=(MELONS.ripe == "yes") * 1)
    save(numbers, "bare.csv", header=False)
    assert found("train bare.csv --target 4 --epochs 1")["classes"] == ["0", "1"]
    save(numbers.iloc[:1, :3], "one.csv", header=False)
    assert len(found("predict bare.safetensors one.csv")["predictions"]["prediction"]) == 1
    save(numbers.iloc[:, 1:], "shifted.csv", header=False)
    assert "row numbers in column 1" in refusal("predict bare.safetensors shifted.csv")


def test_ignore_keep_text_and_task():
    save(MELONS.assign(name=[f"m{i}" for i in range(17)], grade=[1, 2] * 8 + [3]), "melons.csv")
    assert "'name' has 13 different values" in refusal(TRAIN) and "--ignore" in refusal(TRAIN)
    trained = found(f"{TRAIN} --ignore name --keep id --text grade")
    assert "ID" in trained["features"] and trained["table"]["columns"]["grade"] == "text"
    line = "train melons.csv --target grade --ignore name --epochs 1"
    assert found(line)["task"] == "classification"
    assert found(f"{line} --task regression")["task"] == "regression"


def test_text_in_a_csv_cannot_run_as_a_formula():
    labels = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "a;=1", "-1"]
    save(pd.DataFrame({"x": list("abcdef") * 2, "y": labels * 2}), "odd.csv")
    run("train odd.csv --target y --test-fraction 0 --epochs 30 --lr 0.05")
    printed = run("predict odd.safetensors odd.csv").stdout
    run("predict odd.safetensors odd.csv -o out.csv")
    assert Path("out.csv").read_text("utf-8-sig") == printed
    written = [row["prediction"] for row in csv.DictReader(io.StringIO(printed))]
    assert written[:6] == ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "a;'=1", "-1"]


def test_an_output_never_replaces_an_input():
    run(TRAIN)
    os.link("melons.csv", "twin.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line in [
        f"{TRAIN} -o ./melons.csv",
        f"{TRAIN} -o twin.png",
        "predict melons.safetensors melons.csv -o melons.csv",
        "predict melons.safetensors melons.csv -o melons.safetensors",
        "cluster melons.csv -k 2 -o melons.csv",
        "cluster melons.csv -k 2 --plot twin.png",
        "cluster melons.csv -k 2 -o same.png --plot same.png",
    ]:
        assert "would replace" in refusal(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_cluster_finds_the_best_grouping_of_the_books_table():
    save(pd.DataFrame(xg.data.watermelon_table("4.0")), "four.csv")
    result = found("cluster four.csv -k 3 --no-scale --target ripe")
    X, y = xg.data.watermelon("4.0")
    labels = pd.read_csv("four-clusters.csv").cluster.to_numpy()
    assert labels.tolist() == result["labels"] and pd.unique(labels).tolist() == [1, 2, 3]
    assert result["indices"]["squared_error"] == pytest.approx(0.409663, abs=1e-6)
    assert result["indices"]["dunn"] == pytest.approx(xg.cluster.dunn(X, labels))
    assert result["indices"]["rand"] == pytest.approx(xg.cluster.rand(y, labels))
    assert result["centres"]["sugar"] == pytest.approx(
        [X[labels == i, 1].mean() for i in (1, 2, 3)]
    )
    assert Path("four-clusters.png").read_bytes().startswith(b"\x89PNG")


def test_cluster_says_when_it_may_have_clustered_the_label():
    line = "cluster melons.csv -k 2 --plot plot.svg"
    assert "Column 'ripe' was clustered with the rest" in run(line).output
    assert not found(f"{line} --target ripe")["notes"]
    save(MELONS[["density", "sugar"]], "melons.csv")
    assert not found(line)["notes"]


@pytest.mark.parametrize("columns", [["color"], ["density"], ["color", "root", "density"]])
def test_cluster_draws_any_number_of_columns(columns):
    save(MELONS[columns].rename(columns={"density": "$x_{1$"}), "some.csv")
    assert "Wrote" in run("cluster some.csv -k 3 --plot plot.svg").output
    assert "cluster 3" in Path("plot.svg").read_text("utf-8")


def test_an_infinite_index_is_valid_json():
    Path("points.csv").write_text("x\n5\n5\n9\n9\n")
    assert found("cluster points.csv -k 2")["indices"]["dunn"] is None
    assert "2 different rows" in refusal("cluster points.csv -k 3")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("train melons.csv", "--target 'ripe'"),
        ("train melons.csv --target rip", "no column 'rip'"),
        ("train --target ripe", "--target needs a FILE"),
        (f"{TRAIN} --data xor", "not both"),
        (f"{TRAIN} --task regression", "'ripe' holds text"),
        (f"{TRAIN} --test-fraction nan", "--test-fraction"),
        (f"{TRAIN} --encoding martian", "--encoding"),
        (f"{TRAIN} --sep ab", "--sep"),
        (f"{TRAIN} --skip 99", "no rows"),
        (f"{TRAIN} --sheet one", "not a workbook"),
        (f"{TRAIN} -o nowhere/model", "no folder nowhere"),
        ("train one.csv --target y", "two different values"),
        ("train two.csv --target y", "--test-fraction"),
        ("train two.csv --target y --ignore x", "no column left"),
        ("predict melons.csv melons.csv", "predict MODEL FILE"),
        ("predict weights melons.csv", "not a model"),
        ("predict broken melons.csv", "broken is damaged"),
        ("cluster melons.csv", "-k"),
        ("cluster melons.csv -k 1", "-k"),
        ("cluster melons.csv -k 18", "17 rows"),
        ("cluster melons.csv -k 2 --plot plot.doc", ".png"),
        ("cluster missing.csv -k 2", "missing.csv"),
    ],
)
def test_a_bad_file_or_option_gets_one_line(line, named):
    Path("one.csv").write_text("x,y\n5,a\n7,a\n")
    Path("two.csv").write_text("x,y\n5,a\n7,b\n")
    xg.save({"w": np.ones(2)}, "weights")
    xg.save({"kind": "table model"}, "broken")
    assert named in refusal(line)


@pytest.mark.parametrize("command", ["train", "predict", "cluster"])
def test_help_has_an_example(command):
    text = run(f"{command} --help").output
    assert f"tinygrad-xg {command} melons." in text and "--seed" in text and "--json" in text
