"""docs/limits.md states the code's values, and hostile sizes are refused within a cap on memory."""

import inspect
import pkgutil
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tinygrad_xg as xg

PAGE = Path(__file__).parents[1] / "docs" / "limits.md"
#: The first words of each row, and where the code has its value.
CONSTANTS = {
    "Cells in": "data.cells:MOST_CELLS",
    "A workbook": "data.cells:_MOST_UNPACKED",
    "Categories in": "data.encoding:MOST_CATEGORIES",
    "Entries of an encoded": "data.encoding:_MOST_ENTRIES",
    "An IDX": "data.idx:_BELIEVED",
    "Operations": "compiler.ir.program:MAX_VALUES",
    "Instructions": "tape.tape:MAX_LENGTH",
    "Arrays that a pending": "tape.tape:MAX_BYTES",
    "Programs": "tape.tape:MAX_PROGRAMS",
    "Objects": "tape.purity:_OBJECTS",
    "An array": "tape.purity:_BYTES",
    "Different batch": "tape.loop:_SIZES",
    "The result": "transforms.repeating:LIMIT",
    "Steps": "teaching.graph_view:ALL_STEPS",
    "Entries of the inputs": "teaching.source:LISTED_ENTRIES",
    "Inner steps": "teaching.graph_view:ALL_STEPS",
    "Parameters in all": "playground.experiment:MOST_PARAMETERS",
    "Parameters of": "playground.experiment:EDITABLE",
    "Added": "playground.experiment:ADDED",
    "Memory, most": "playground.wasm:MOST_MEMORY",
    "Units": "networks.binary:MOST_UNITS",
    "Categories of": "sampling.smote:MOST_CATEGORIES",
    "Rows": "cli.cluster:_SAMPLE",
    "Whole numbers": "cli.learn:_MOST_CLASSES",
}
DEFAULTS = {"Entries that": ("gradcheck", "max_entries"), "Tensors": ("explain", "max_nodes")}


def test_the_page_has_the_values_of_the_code():
    code = {row: pkgutil.resolve_name(f"tinygrad_xg.{home}") for row, home in CONSTANTS.items()}
    for row, (function, name) in DEFAULTS.items():
        code[row] = inspect.signature(getattr(xg, function)).parameters[name].default
    page = {}
    text = PAGE.read_text(encoding="utf-8")
    for what, number, unit in re.findall(r"^\| (.+?) \| ([\d,]+) ?(\w*) \|", text, re.MULTILINE):
        (row,) = (row for row in code if what.startswith(row))
        page[row] = int(number.replace(",", "")) * {"": 1, "MiB": 2**20, "GiB": 2**30}[unit]
    assert page == code


#: One thread, since each has a stack and a buffer that count against the cap.
CAPPED = """
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

import gzip, json, struct, zipfile
from pathlib import Path
import numpy as np, pytest
import tinygrad_xg as xg
"""


@pytest.fixture
def capped(tmp_path):
    """Run a program that may have 2 GiB and a minute of the processor."""
    if sys.platform != "linux":
        pytest.skip("only Linux counts every allocation against the cap")

    def run(program):
        command = [sys.executable, "-c", CAPPED + textwrap.dedent(program)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr

    return run


def test_the_cap_holds(capped):
    with pytest.raises(AssertionError, match="Unable to allocate"):
        capped("np.empty(3 * 2**30, np.uint8)")


def test_files_that_are_cut_short_or_claim_terabytes(capped):
    capped(r"""
        def refused(read, name, content):
            Path(name).write_bytes(content)
            with pytest.raises(ValueError, match=name):
                read(name)

        for side in (28, 2**14):
            images = struct.pack(">4B3I", 0, 0, 8, 3, side, side, side) + bytes(100)
            refused(xg.data.read_idx, "images.idx", images)
            refused(xg.data.read_idx, "images.idx.gz", gzip.compress(images))

        for n in (100, 2**40):
            header = json.dumps({"w": {"dtype": "F32", "shape": [n], "data_offsets": [0, 4 * n]}})
            weights = struct.pack("<Q", len(header)) + header.encode() + bytes(16)
            refused(xg.load, "w.safetensors", weights)
        refused(xg.load, "w.safetensors", struct.pack("<Q", 2**42) + b"{}")

        refused(xg.data.read_table, "melons.csv", b"a,b,c\n1,2,3\n4,5,6\n7,8")
        with zipfile.ZipFile("book.zip", "w") as archive:
            archive.writestr("xl/workbook.xml", "")
            archive.getinfo("xl/workbook.xml").file_size = 2**42
        workbook = Path("book.zip").read_bytes()
        refused(xg.data.read_table, "melons.xlsx", workbook)
        refused(xg.data.read_table, "melons.xlsx", workbook[:60])
    """)


@pytest.mark.system
def test_a_million_different_names(capped):
    capped(r"""
        Path("t.csv").write_text("name,size\n" + "".join(f"melon {i},1\n" for i in range(10**6)))
        with pytest.raises(ValueError, match="column 'name' has 1,000,000 different values"):
            xg.data.Encoder.fit(xg.data.read_table("t.csv"))
    """)


def test_the_hessian_of_a_million_parameters(capped):
    capped("""
        with pytest.raises(MemoryError, match=r"7,450.6 GiB.*hvp"):
            xg.hessian(lambda w: (w**4).sum(), np.ones(10**6))
    """)


@pytest.mark.system
def test_fit_runs_a_step_of_a_million_ops_eagerly(capped):
    capped("""
        class Long(xg.nn.Linear):
            def forward(self, x):
                x = super().forward(x)
                for _ in range(500_000):
                    x = -x
                return x

        model = Long(1, 1)
        before = model.bias.item()
        sgd = xg.optim.SGD(model.parameters(), lr=0.1)
        X, y = np.ones((2, 1)), np.full((2, 1), 5.0)
        history = xg.fit(model, X, y, loss=xg.nn.MSELoss(), optimizer=sgd)
        assert not history.compiled
        assert model.bias.item() > before
    """)
