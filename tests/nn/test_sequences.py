"""Padded and packed sequences, and the transformer's decoder."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn
from tinygrad_xg.nn.utils import rnn


@pytest.mark.parametrize("lengths", [[2, 5, 1], [3, 66]])  # The second runs as a scan.
def test_a_packed_batch_equals_each_sequence_alone(lengths):
    lstm = nn.LSTM(2, 3, bidirectional=True).double()
    sequences = [xg.randn(n, 2, dtype=float, requires_grad=True) for n in lengths]
    packed, (_, c) = lstm(rnn.pack_sequence(sequences, enforce_sorted=False))
    outputs, found = rnn.pad_packed_sequence(packed, batch_first=True)
    assert found.tolist() == lengths
    slopes = xg.grad(outputs.sum() + c.sum(), sequences)
    for i, x in enumerate(sequences):
        alone, (_, last) = lstm(x)
        np.testing.assert_allclose(outputs.numpy()[i, : len(x)], alone.numpy(), atol=1e-12)
        assert not outputs.numpy()[i, len(x) :].any()
        (slope,) = xg.grad(alone.sum() + last.sum(), [x])
        np.testing.assert_allclose(slopes[i].numpy(), slope.numpy(), atol=1e-12)


def test_padding_on_the_left_keeps_the_dtype():
    padded = rnn.pad_sequence([[1], [], [2, 3]], True, -1, "left")
    assert (padded.tolist(), padded.dtype) == ([[-1, 1], [-1, -1], [2, 3]], np.int64)


def test_a_decoder_sees_all_of_the_source_and_no_later_target():
    model = nn.Transformer(4, 2, 1, 1, 5, 0.0).double()
    source, target = (xg.randn(n, 4, dtype=float, requires_grad=True) for n in (2, 3))
    out = model(source, target, tgt_mask=model.generate_square_subsequent_mask(3))
    used = [x.numpy().any(axis=1).tolist() for x in xg.grad(out[1, 0], [source, target])]
    assert used == [[True, True], [True, True, False]]
