import json
import math
import os
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tinygrad_xg as xg
from tests.optim.recipes import values
from tests.storage.headers import read_header, write_header
from tinygrad_xg import nn

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "隐层 weights.safetensors"


def test_any_layout_and_dtype_loads_back_equal(path):
    grid = np.arange(24).reshape(2, 3, 4)
    state = {
        "transposed": grid.T,
        "strided": grid[:, ::-2, 1:],
        "broadcast": np.broadcast_to(np.arange(3.0), (2, 3)),
        "big-endian": grid.astype(">f4").T,
        "no axes": np.array(2.5),
        "empty": np.zeros((0, 3)),
        "tensor": xg.tensor(grid * 1.0, requires_grad=True).T,
    } | {code: grid.astype(code) for code in "?bBhHiIqQefd"}
    xg.save(state, path)
    for loaded in (xg.load(str(path)), safetensors.numpy.load_file(path)):
        for name, x in state.items():
            assert (loaded[name].shape, loaded[name].dtype.name) == (x.shape, x.dtype.name)
            assert loaded[name].tolist() == x.tolist()
    assert list(xg.load(path)) == list(state)


KEYS = st.integers(0, 2) | st.sampled_from(["", "0", "0/0", "tensor", "__metadata__", '"隐\0'])
TENSORS = arrays.arrays(np.float32, arrays.array_shapes(min_dims=0, min_side=0)).map(xg.tensor)
PLAIN = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | KEYS
NESTED = st.recursive(
    TENSORS | PLAIN,
    lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(KEYS, x),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, NESTED))
def test_nested_values_load_back_equal(tmp_path_factory, state):
    path = tmp_path_factory.getbasetemp() / "nested.safetensors"
    xg.save(state, path)
    assert values(xg.load(path)) == values(state)


def test_names_that_would_collide_stay_apart(path):
    state = {"a/b": xg.ones(1), "a": {"b": xg.zeros(2)}, "__metadata__": xg.ones(3), "x": math.inf}
    xg.save(state, path)
    assert values(xg.load(path)) == values(state)


def test_tied_weights_load_back_equal_and_tied(path):
    def tied():
        model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
        model[1].weight = model[0].weight
        return model

    saved, loaded = tied(), tied()
    xg.save(saved.state_dict(), path)
    loaded.load_state_dict(xg.load(path))
    assert loaded[1].weight is loaded[0].weight
    assert values(loaded.state_dict()) == values(saved.state_dict())


def test_a_file_from_another_program_loads(path):
    safetensors.numpy.save_file({"w": np.ones(2)}, path, {"format": "pt"})
    assert xg.load(path)["w"].tolist() == [1, 1]


def test_loaded_tensors_do_not_depend_on_the_file(path):
    xg.save({"w": np.ones(5000)}, path)
    loaded = xg.load(path)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert loaded["w"].sum().item() == 5000


@pytest.mark.parametrize(
    ("state", "words"),
    [
        (nn.Linear(1, 1), r"xg\.save\(model\.state_dict"),
        ({"net": nn.Linear(1, 1)}, "'net'.*its state_dict"),
        ({"a": [print]}, "'a/0'"),
        ({"a": np.array(["text"])}, "dtype"),
        ({(1, 2): 3}, "key"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(path, state, words):
    xg.save({"old": 1}, path)
    with pytest.raises(TypeError, match=words):
        xg.save(state, path)
    assert xg.load(path) == {"old": 1}
    assert list(path.parent.iterdir()) == [path]


def test_bad_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no folder .*nowhere"):
        xg.save({}, tmp_path / "nowhere" / "w")
    with pytest.raises(OSError, match="not a file"):
        xg.save({}, tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        xg.load(tmp_path / "absent")


@posix
def test_saving_keeps_a_link_and_permissions(path):
    ordinary, link = path.with_name("ordinary"), path.with_name("latest")
    ordinary.touch()
    xg.save({"n": 1}, path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    xg.save({"n": 2}, link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, xg.load(path)) == (
        True,
        0o640,
        {"n": 2},
    )


def run_python(code, path):
    return subprocess.Popen([sys.executable, "-c", code, path], stderr=subprocess.PIPE, text=True)


@posix
def test_a_write_that_runs_out_of_room_leaves_the_earlier_file(path):
    xg.save({"old": 1}, path)
    code = """if True:
        import resource, sys, numpy, tinygrad_xg as xg
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        xg.save({"w": numpy.ones(100_000)}, sys.argv[1])"""
    assert "OSError: could not write" in run_python(code, path).communicate()[1]
    assert xg.load(path) == {"old": 1}
    assert list(path.parent.iterdir()) == [path]


def test_a_process_killed_in_mid_save_leaves_the_earlier_file_whole(path):
    xg.save({"n": 0, "w": np.zeros(1)}, path)
    code = """if True:
        import sys, numpy, tinygrad_xg as xg
        for n in range(1, 200):
            xg.save({"n": n, "w": numpy.full(4_000_000, n)}, sys.argv[1])"""

    def is_writing():
        try:
            return any(draft.stat().st_size for draft in path.parent.glob(".*"))
        except FileNotFoundError:
            return False

    for _ in range(10):  # The save may just finish between our look and the kill.
        with run_python(code, path) as child:
            while not is_writing() and child.poll() is None:
                time.sleep(0.001)
            child.kill()
        survivor = xg.load(path)
        assert (survivor["w"] == survivor["n"]).all()
        if is_writing():
            return
    pytest.fail("no kill fell inside a save")


def test_a_file_cut_short_anywhere_is_refused_by_name(path):
    xg.save(nn.Linear(2, 2).state_dict(), path)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"weights\.safetensors is cut short"):
            xg.load(path)


def test_headers_that_claim_terabytes_are_refused(path):
    path.write_bytes(struct.pack("<Q", 2**42) + b"{}")
    with pytest.raises(ValueError, match=r"weights\.safetensors"):
        xg.load(path)
    for end in (16, 2**42):
        write_header(
            path, {"w": {"dtype": "F32", "shape": [2**40], "data_offsets": [0, end]}}, bytes(16)
        )
        with pytest.raises(ValueError, match=r"weights\.safetensors"):
            xg.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    xg.save({"w": np.ones(1)}, path)
    header, data = read_header(path)
    assert header["__metadata__"]["tinygrad_xg.version"] == "1"
    header["__metadata__"]["tinygrad_xg.version"] = "2"
    write_header(path, header, data)
    with pytest.raises(ValueError, match=r"version '2'.*Upgrade"):
        xg.load(path)


@pytest.mark.parametrize(
    "outline",
    ["", "[" * 100_000, "3", json.dumps({"dict": [["w", {"tensor": "absent"}]]})],
    ids=len,
)
def test_a_damaged_outline_is_refused(path, outline):
    write_header(path, {"__metadata__": {"tinygrad_xg.outline": outline}}, b"")
    with pytest.raises(ValueError, match="damaged metadata"):
        xg.load(path)


def test_bfloat16_loads_as_float32(path):
    numbers = np.array([[1.0, -2.5], [np.inf, 2.0**-100]], "<f4")
    header = {
        "w": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]},
        "n": {"dtype": "U8", "shape": [], "data_offsets": [8, 9]},
    }
    write_header(path, header, numbers.view("<u2")[:, 1::2].tobytes() + b"\7")
    loaded = xg.load(path)
    assert loaded["w"].dtype == np.float32 and loaded["w"].tolist() == numbers.tolist()
    assert loaded["n"].item() == 7


def test_float8_is_refused_with_the_fix(path):
    write_header(path, {"w": {"dtype": "F8_E5M2", "shape": [1], "data_offsets": [0, 1]}}, bytes(1))
    with pytest.raises(ValueError, match=r"'w' as F8_E5M2.*float32"):
        xg.load(path)


def test_tied_weights_that_are_stored_once_load_under_each_name(path):
    model = nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False))
    metadata = {"format": "pt", "1.weight": "0.weight"}  # as safetensors.torch.save_model has it
    safetensors.numpy.save_file({"0.weight": np.eye(2)}, path, metadata)
    model.load_state_dict(xg.load(path))
    assert model[0].weight.tolist() == model[1].weight.tolist() == [[1, 0], [0, 1]]


def test_no_flipped_bit_changes_what_is_loaded(path):
    state = {"w": np.arange(3.0), "n": np.arange(2), "epoch": 3}
    xg.save(state, path)
    whole, expected = path.read_bytes(), values(xg.load(path))
    for place in range(len(whole)):
        for bit in (1, 4, 64):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
            try:
                assert values(xg.load(path)) == expected
            except ValueError as error:
                assert path.name in str(error)


def test_masked_entries_are_refused(path):
    with pytest.raises(ValueError, match="'data/0', which has masked entries"):
        xg.save({"data": [np.ma.masked_less([1.0, -1.0], 0)]}, path)
