"""What `import tinygrad_xg` loads, and what it offers."""

import subprocess
import sys

import pytest

import tinygrad_xg as xg

PROGRAM = """
import sys
import numpy
before = set(sys.modules)
import tinygrad_xg as xg
xg.nn.Linear(19, 1)(xg.data.watermelon()[0]).sum().backward()
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*sorted(loaded - sys.stdlib_module_names - {"numpy"}))
"""


def test_eager_use_loads_nothing_of_weight_but_numpy():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == ["tinygrad_xg"], done.stderr


def test_every_listed_name_can_be_had():
    assert {"fit", "compile", "data", "book"} <= set(dir(xg))
    assert [name for name in dir(xg) if not hasattr(xg, name)] == []
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = xg.no_such_name
