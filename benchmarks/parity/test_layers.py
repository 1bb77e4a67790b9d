"""Each layer beside PyTorch's: arguments, first weights, values, gradients and saved files."""

import inspect
import itertools

import numpy as np
import pytest
import safetensors.torch
import torch

import tinygrad_xg as xg
from tinygrad_xg import nn

pytestmark = pytest.mark.filterwarnings(
    "ignore:Using padding=.same", "ignore:enable_nested_tensor", "ignore:size_average"
)
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape)


def grid(**choices):
    return [dict(zip(choices, v, strict=True)) for v in itertools.product(*choices.values())]


def case(name, args, options, *inputs, **call):
    label = f"{name}{args}{options}{[np.shape(x) for x in inputs[:1]]}{list(call)}"
    return pytest.param(name, args, options, inputs, call, id=label.replace(" ", ""))


def simple():
    x = 3 * normal(3, 4, 5)
    for name in ["Sigmoid", "Tanh", "ReLU", "LeakyReLU", "ELU", "SiLU", "GELU", "Identity"]:
        yield case(name, (), {}, x)
    yield case("LeakyReLU", (0.3,), {}, x)
    yield case("ELU", (0.4,), {}, x)
    yield case("GELU", ("tanh",), {}, x)
    for args in [(), (2.5,), (0.5, 1.0), (-1.0,)]:
        yield case("Softplus", args, {}, 4 * x)
    for name, dim in itertools.product(["Softmax", "LogSoftmax"], [0, 1, -1]):
        yield case(name, (dim,), {}, x)
    for args in [(), (0, 1), (-2,)]:
        yield case("Flatten", args, {}, x)
    yield case("Unflatten", (1, (2, -1)), {}, x)
    for bias, shape in itertools.product([True, False], [(5,), (3, 5), (2, 3, 5)]):
        yield case("Linear", (5, 4, bias), {}, normal(*shape))
    for options in grid(padding_idx=[None, 2, -1]):
        yield case("Embedding", (6, 3), options, np.array([[2, 5, 2], [0, 5, 1]]))
    for shape, options in itertools.product(
        [5, (4, 5)], grid(eps=[1e-5, 0.1], elementwise_affine=[True, False], bias=[True, False])
    ):
        yield case("LayerNorm", (shape,), options, x)
    for options in grid(momentum=[0.3, None], affine=[True, False], track_running_stats=[1, 0]):
        yield case("BatchNorm1d", (4,), options, normal(6, 4))
        yield case("BatchNorm1d", (4, 0.1), options, x)
        yield case("BatchNorm2d", (4,), options, normal(1, 4, 3, 2))


def normalisations():
    x = 3 * normal(3, 4, 5)
    for groups, options in itertools.product([1, 2, 4], grid(affine=[True, False], bias=[1, 0])):
        yield case("GroupNorm", (groups, 4, 0.1), options, x)
    yield case("GroupNorm", (2, 6), {}, normal(3, 6))
    yield case("GroupNorm", (2, 6), {}, normal(1, 6, 2, 3))
    for options in grid(momentum=[0.3, None], affine=[True, False], track_running_stats=[1, 0]):
        for batch in [(3,), ()]:
            yield case("InstanceNorm1d", (4,), options, normal(*batch, 4, 5))
            yield case("InstanceNorm2d", (4, 0.1), options, normal(*batch, 4, 3, 2))
    for shape, eps, affine in itertools.product([5, (4, 5)], [None, 0.1], [True, False]):
        yield case("RMSNorm", (shape, eps, affine), {}, x)
    for count, shape in [(1, (3, 4, 5)), (4, (3, 4, 5)), (4, (3, 4)), (1, (3,))]:
        yield case("PReLU", (count,), {}, normal(*shape))


def upsampling():
    axes = {"linear": [1], "bilinear": [2], "bicubic": [2], "trilinear": [3], "area": [1, 2]}
    for mode, counts in (axes | dict.fromkeys(["nearest", "nearest-exact"], (1, 2, 3))).items():
        corners = [None, True] if "linear" in mode or "cubic" in mode else [None]
        for d in counts:
            sizes = grid(size=[1, 5, 13, (14, 3, 9)[:d]], align_corners=corners)
            factors = grid(
                scale_factor=[2, 3, 0.5, (1.7, 0.6, 2.5)[:d]],
                align_corners=corners,
                recompute_scale_factor=[None, True],
            )
            for options in sizes + factors:
                yield case("Upsample", (), options | {"mode": mode}, normal(2, 2, *(5, 6, 3)[:d]))
    for factor, batch in itertools.product([1, 2, 3], [(), (2,), (2, 1)]):
        yield case("PixelShuffle", (factor,), {}, normal(*batch, 36, 2, 3))


def lazy():
    """These get their shapes from the saved file."""
    yield case("LazyLinear", (4,), {}, normal(2, 3, 5))
    yield case("LazyConv1d", (4, 3, 1, 0, 1, 2), {}, normal(2, 6, 5))
    yield case("LazyConv2d", (4, 3), {"groups": 2, "bias": False}, normal(6, 5, 5))
    yield case("LazyBatchNorm1d", (), {}, normal(5, 3))
    yield case("LazyBatchNorm2d", (0.1,), {"affine": False}, normal(2, 3, 2, 2))


def convolutions():
    batches = itertools.cycle([(2,), (9,), (), (8,), (1,)])  # 8 rows change the memory order.
    for d, lengths, size in [(1, (11,), 3), (2, (7, 8), (3, 2))]:
        uneven = [(2, 1)] if d == 2 else []
        windows = grid(stride=[1, 3, *uneven], padding=[0, 2], dilation=[1, 2], groups=[1, 2])
        named = grid(padding=["same", "valid"], dilation=[1, 3], bias=[False], groups=[4])
        modes = grid(padding=[2, "same"], padding_mode=["reflect", "replicate", "circular"])
        for options in windows + named + modes:
            yield case(f"Conv{d}d", (4, 8, size), options, normal(*next(batches), 4, *lengths))
        extra = grid(stride=[2], padding=[0, 1], output_padding=[1], bias=[False])
        for options in [*windows, *extra, {"dilation": 3, "output_padding": 2}]:
            x = normal(*next(batches), 4, *lengths)
            yield case(f"ConvTranspose{d}d", (4, 6, size), options, x)
    yield case("Conv2d", (4, 2, 5), {}, normal(16, 4, 32, 33))  # Large enough to go in pieces.
    yield case("Conv2d", (4, 2, 5), {"groups": 2}, normal(2, 4, 81, 80))
    x = normal(2, 2, 3, 3)
    yield case("ConvTranspose2d", (2, 3, 3, 2, 1), {}, x, output_size=[6, 5])


def pools():
    batches = itertools.cycle([(2,), (9,), ()])
    common = {"stride": [None, 1, 2], "padding": [0, 1], "ceil_mode": [False, True]}
    for d, lengths, size in [(1, (10,), 3), (2, (7, 8), (3, 2))]:
        for options in grid(**common, dilation=[1, 2], return_indices=[False, True]):
            yield case(f"MaxPool{d}d", (size,), options, normal(*next(batches), 2, *lengths))
        for options in grid(**common, count_include_pad=[True, False]):
            yield case(f"AvgPool{d}d", (size,), options, normal(*next(batches), 2, *lengths))
        sizes = [1, 2, 3, 13] + ([(None, 4), (3, 5)] if d == 2 else [])
        for kind, size in itertools.product(["Avg", "Max"], sizes):
            yield case(f"Adaptive{kind}Pool{d}d", (size,), {}, normal(*next(batches), 2, *lengths))
    yield case("AvgPool2d", (2,), {"divisor_override": 3, "ceil_mode": True}, normal(2, 2, 5, 5))


def recurrent():
    kinds = [("RNN", {}), ("RNN", {"nonlinearity": "relu"}), ("GRU", {}), ("LSTM", {})]
    for name, own in [*kinds, ("LSTM", {"proj_size": 2})]:
        for more in grid(num_layers=[1, 2], bidirectional=[False, True], batch_first=[False, True]):
            sweeps, options = more["num_layers"] * (1 + more["bidirectional"]), own | more
            yield case(name, (3, 4), options | {"bias": sweeps != 2}, normal(5, 2, 3))
            for batch in [(5,), ()]:
                h, c = normal(sweeps, *batch, own.get("proj_size", 4)), normal(sweeps, *batch, 4)
                yield case(
                    name, (3, 4), options, normal(5, *batch, 3), (h, c) if name == "LSTM" else h
                )
    for (name, own), batch in itertools.product(kinds, [(2,), ()]):
        h, c, x = normal(*batch, 4), normal(*batch, 4), normal(*batch, 3)
        yield case(name + "Cell", (3, 4), own, x, (h, c) if name == "LSTM" else h)
        yield case(name + "Cell", (3, 4, False), own, x)


def hidden(*shape):
    """A random mask that leaves the first key visible."""
    return (rng.random(shape) < 0.4) & (np.arange(shape[-1]) > 0)


def attention():
    causal = np.triu(np.ones((4, 4), bool), 1)
    for first, bias, batch in itertools.product([False, True], [True, False], [(3,), ()]):

        def sequence(length, width, first=first, batch=batch):
            return normal(*batch, length, width) if first else normal(length, *batch, width)

        options, x = {"batch_first": first, "bias": bias}, sequence(4, 6)
        yield case("MultiheadAttention", (6, 2), options, x, x, x, attn_mask=causal, is_causal=True)
        for call in [
            {},
            {"need_weights": False, "attn_mask": normal(4, 5)},
            {"average_attn_weights": False, "attn_mask": hidden(6 if batch else 2, 4, 5)},
            {"key_padding_mask": hidden(*batch, 5), "attn_mask": hidden(4, 5)},
            {"key_padding_mask": normal(*batch, 5)},
        ]:
            for k, v in [(6, 6), (3, 7)]:
                inputs = x, sequence(5, k), sequence(5, v)
                yield case(
                    "MultiheadAttention", (6, 2), options | {"kdim": k, "vdim": v}, *inputs, **call
                )
        for more in grid(norm_first=[False, True], activation=["relu", "gelu"]):
            block = "TransformerEncoderLayer", (6, 2, 7, 0.0), options | more, x
            yield case(*block, src_key_padding_mask=hidden(*batch, 4))
            yield case(*block, src_mask=causal, is_causal=True)
            masks = {
                "tgt_mask": causal,
                "memory_mask": hidden(4, 5),
                "tgt_key_padding_mask": hidden(*batch, 4),
                "memory_key_padding_mask": hidden(*batch, 5),
            }
            memory = sequence(5, 6)
            yield case("TransformerDecoderLayer", *block[1:], memory, **masks, tgt_is_causal=True)
            whole = "Transformer", (6, 2, 1, 2, 7, 0.0), options | more, memory, x
            yield case(*whole)
            yield case(
                *whole, **masks, src_mask=hidden(5, 5), src_key_padding_mask=hidden(*batch, 5)
            )


def flat(value):
    if isinstance(value, tuple | list):
        return [x for part in value for x in flat(part)]
    return [] if value is None else [value]


def outcome(library, function, inputs, call, parameters=()):
    """The outputs, and the gradients of a random mix of them for the inputs and parameters."""
    made = {}

    def convert(x):
        if isinstance(x, tuple):
            return tuple(map(convert, x))
        if isinstance(x, np.ndarray) and id(x) not in made:  # Self-attention gets one tensor.
            made[id(x)] = library.tensor(x, requires_grad=x.dtype.kind == "f")
        return made.get(id(x), x)

    outputs = flat(function(*convert(inputs), **{k: convert(v) for k, v in call.items()}))
    mix = np.random.default_rng(1)
    tracked = [y for y in outputs if y.requires_grad]
    sum((y * library.tensor(mix.normal(size=y.shape))).sum() for y in tracked).backward()
    leaves = [x for x in (*made.values(), *parameters) if x.requires_grad]
    return [t.detach().numpy().copy() for t in outputs + [x.grad for x in leaves]]


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-9, strict=True)


def compare(ours, theirs, inputs, call, folder):
    for p in theirs.parameters():  # The usual ones and zeros would hide a mix-up.
        torch.nn.init.normal_(p, std=0.5)
    safetensors.torch.save_file(theirs.state_dict(), folder / "theirs.safetensors")
    ours.load_state_dict(xg.load(folder / "theirs.safetensors"))
    assert list(ours.state_dict()) == list(theirs.state_dict())
    for training in [True, True, False]:
        results = []
        for library, layer in [(xg, ours), (torch, theirs)]:
            layer.train(training).zero_grad()
            results.append(outcome(library, layer, inputs, call, layer.parameters()))
        assert_same(*results)
    expected = [x.numpy().copy() for x in theirs.state_dict().values()]
    for x in theirs.state_dict().values():
        x.zero_()
    xg.save(ours.state_dict(), folder / "ours.safetensors")
    theirs.load_state_dict(safetensors.torch.load_file(folder / "ours.safetensors"))
    assert_same([x.numpy() for x in theirs.state_dict().values()], expected)


@pytest.mark.parametrize(
    ("name", "args", "options", "inputs", "call"),
    [
        *simple(),
        *convolutions(),
        *pools(),
        *recurrent(),
        *attention(),
        *normalisations(),
        *upsampling(),
    ],
)
def test_layer(name, args, options, inputs, call, tmp_path):
    ours, theirs = (getattr(home, name)(*args, **options).double() for home in (nn, torch.nn))
    compare(ours, theirs, inputs, call, tmp_path)


@pytest.mark.parametrize(("name", "args", "options", "inputs", "call"), list(lazy()))
def test_lazy_layer(name, args, options, inputs, call, tmp_path):
    ours, theirs = (getattr(home, name)(*args, **options).double() for home in (nn, torch.nn))
    theirs(torch.tensor(inputs[0]))
    compare(ours, theirs, inputs, call, tmp_path)
    assert type(ours).__name__ == type(theirs).__name__


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("lengths", [[5, 3, 1], [2, 4, 3], [1, 1, 1], [30, 70, 2]])
@pytest.mark.parametrize("first", [False, True])
def test_packed_sequences(name, lengths, first, tmp_path):
    def build(library):
        rnn = library.nn.utils.rnn

        class Packed(library.nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = getattr(library.nn, name)(
                    3, 4, 2, batch_first=first, bidirectional=True
                )

            def forward(self, x, state):
                packed = rnn.pack_padded_sequence(x, lengths, first, lengths == [5, 3, 1])
                out, state = self.layer(packed, state)
                return packed[:2], out.data, rnn.pad_packed_sequence(out, first, -1.5, 72), state

        return Packed().double()

    x, h, c = normal(3, 71, 3) if first else normal(71, 3, 3), normal(4, 3, 4), normal(4, 3, 4)
    compare(build(xg), build(torch), (x, (h, c) if name == "LSTM" else h), {}, tmp_path)


@pytest.mark.parametrize(
    ("name", "call"),
    [("pad_sequence", x) for x in grid(batch_first=[False, True], padding_side=["right", "left"])]
    + [("pad_sequence", {"padding_value": 2.5}), ("pack_sequence", {"enforce_sorted": False})],
)
def test_sequences_of_several_lengths(name, call):
    inputs = ((normal(2, 3), normal(4, 3), normal(1, 3)),)
    assert_same(*(outcome(x, getattr(x.nn.utils.rnn, name), inputs, call) for x in (xg, torch)))


@pytest.mark.parametrize(
    ("mode", "axes"),
    [("nearest", 1), ("nearest", 2), ("nearest-exact", 2), ("bilinear", 2), ("bicubic", 2)],
)
@pytest.mark.parametrize("factor", [1.1, 2.1])
def test_a_scale_factor_that_rounds_to_a_whole_one(mode, axes, factor):
    # Values alone, since here PyTorch's gradients can fail its own gradcheck.
    x = normal(1, 2, *(5, 12)[:axes])
    resized = [m.nn.functional.interpolate(m.tensor(x), None, factor, mode) for m in (xg, torch)]
    assert_same(*[[y.numpy()] for y in resized])


def test_what_load_state_dict_returns():
    def keys(library):
        model = library.nn.Sequential(library.nn.Linear(2, 1))
        state = {"0.bias": library.zeros(1), "other": library.zeros(1)}
        found = model.load_state_dict(state, strict=False)
        whole = model.load_state_dict(model.state_dict())
        return found.missing_keys, found.unexpected_keys, repr(whole)

    assert keys(xg) == keys(torch)


@pytest.mark.parametrize("inplace", [False, True])
def test_nested_model(inplace, tmp_path):
    def build(nn):
        encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(4, 2, 5, 0.0), 2, nn.LayerNorm(4)
        )
        model = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(inplace))
        model.extend([nn.MaxPool2d(2), nn.Flatten(2), encoder, nn.Linear(4, 4), nn.SiLU(inplace)])
        model.add_module("head", nn.Linear(4, 2))
        return model.double()

    compare(build(nn), build(torch.nn), (normal(8, 2, 6, 6),), {}, tmp_path)


def functions():
    qkv = normal(2, 3, 4, 5), normal(2, 3, 6, 5), normal(2, 3, 6, 2)
    blind = ~hidden(4, 6) & (np.arange(4) > 0)[:, None]  # The first query sees nothing.
    for call in [
        {},
        {"is_causal": True, "scale": 0.7},
        {"attn_mask": blind},
        {"attn_mask": normal(2, 1, 4, 6)},
    ]:
        yield "scaled_dot_product_attention", qkv, call
    x = normal(2, 4, 5, 6)
    for mode in ["constant", "reflect", "replicate", "circular"]:
        yield "pad", (x, (1, 2, 3, 0), mode), {}
        yield "pad", (x, (-1, 2, 1, -1), mode), {}
    yield "pad", (x, (2, -1, -2, 1)), {"value": 3.0}
    yield "conv1d", (x[0], normal(10, 1, 2), normal(10), 2, 1, 2, 5), {}
    yield "conv2d", (x, normal(6, 2, 2, 3), normal(6), 2, 1, 2, 2), {}
    yield "conv_transpose1d", (x[0], normal(5, 2, 2), normal(2), 3, 1, 2, 1, 2), {}
    yield "conv_transpose2d", (x, normal(4, 3, 2, 3), normal(6), 3, 1, 2, 2, 2), {}
    yield "max_pool1d", (x[0], 3, 2, 1, 1, True), {}
    yield "max_pool2d", (x, 3, 2, 1, 1, True), {}
    yield "avg_pool1d", (x[0], 3, 2, 1, True, False), {}
    yield "avg_pool2d", (x, 3, 2, 1, True, False), {}
    yield "batch_norm", (x, None, None, normal(4), normal(4), True), {}
    yield "group_norm", (x, 2, None, normal(4), 0.1), {}
    yield "instance_norm", (x, None, None, normal(4), normal(4)), {}
    yield "rms_norm", (x, (5, 6), normal(5, 6)), {}
    yield "prelu", (x, normal(4)), {}
    yield "interpolate", (x, None, 2.5, "bilinear", False), {}
    yield "mse_loss", (x, normal(2, 4, 5, 6)), {"size_average": False}
    yield "l1_loss", (x, normal(2, 4, 5, 6)), {"reduce": False}
    yield "layer_norm", (x, (5, 6), None, normal(5, 6)), {}


@pytest.mark.parametrize(("name", "inputs", "call"), list(functions()))
def test_function(name, inputs, call):
    assert_same(*(outcome(x, getattr(x.nn.functional, name), inputs, call) for x in (xg, torch)))


def arguments(home, name):
    return inspect.signature(getattr(home, name).__init__).parameters


LAYERS = [n for n in nn.__all__ if n[0].isupper() and hasattr(torch.nn, n) and "Loss" not in n]


@pytest.mark.parametrize(
    "name",  # Where PyTorch's signature is just *args, test_layer has to tell.
    [
        n
        for n in LAYERS
        if n not in ("Buffer", "Parameter")
        and "args" not in arguments(torch.nn, n)
        and not n.startswith("Lazy")
    ],
)
def test_arguments_have_pytorchs_order_and_defaults(name):
    ours, theirs = arguments(nn, name), arguments(torch.nn, name)
    positional = [k for k, p in ours.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert positional == list(theirs)[: len(positional)]
    for key, parameter in ours.items():
        assert callable(parameter.default) or parameter.default == theirs[key].default


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, at a level of about 1 in 100,000."""
    ours, theirs = (np.sort(x.detach().numpy().ravel()) for x in (ours, theirs))
    ranks = [np.searchsorted(x, np.concatenate([ours, theirs]), "right") for x in (ours, theirs)]
    assert np.abs(ranks[0] - ranks[1]).max() < 3.5 * len(ours) ** 0.5
    assert ours.dtype == theirs.dtype


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (30, 900)),
        ("Conv1d", (12, 600, 3, 1, 0, 1, 2)),
        ("Conv2d", (5, 600, 3)),
        ("ConvTranspose2d", (6, 600, 3, 1, 0, 0, 2)),
        ("Embedding", (300, 30)),
        ("BatchNorm2d", (99,)),
        ("LayerNorm", (99,)),
        ("RNN", (20, 300)),
        ("GRUCell", (20, 100)),
        ("LSTM", (20, 100, 2)),
        ("MultiheadAttention", (96, 4, 0.0, True, False, False, 50, 200)),
        ("TransformerEncoderLayer", (96, 4, 300)),
        ("TransformerDecoderLayer", (96, 4, 300)),
        ("Transformer", (96, 4, 1, 1, 300)),
        ("GroupNorm", (3, 99)),
        ("RMSNorm", (99,)),
        ("PReLU", (99,)),
    ],
)
def test_first_weights(name, args):
    torch.manual_seed(0)
    ours, theirs = (getattr(home, name)(*args).state_dict() for home in (nn, torch.nn))
    for key in theirs:
        assert_same_distribution(ours[key], theirs[key])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("uniform_", (-1, 3)),
        ("normal_", (1, 2)),
        ("trunc_normal_", (0.5, 2, -1, 3)),
        ("xavier_uniform_", (2,)),
        ("xavier_normal_", ()),
        ("kaiming_uniform_", (0.5,)),
        ("kaiming_normal_", (0, "fan_out", "tanh")),
        ("orthogonal_", (2,)),
        ("constant_", (0.5,)),
    ],
)
def test_initialiser(name, args):
    torch.manual_seed(0)
    blank = np.zeros((200, 30, 3, 2))
    assert_same_distribution(
        *(getattr(x.nn.init, name)(x.tensor(blank), *args) for x in (xg, torch))
    )
