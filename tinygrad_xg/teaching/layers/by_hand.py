"""The layers as a student would write them. `source()` copies these functions, comments and all."""

from typing import Any

import numpy as np

from ...ops import Array


def softmax(z: Array) -> Array:
    powers = np.exp(z - z.max(axis=-1, keepdims=True))  # Less the largest, none can overflow.
    return powers / powers.sum(axis=-1, keepdims=True)


def cross_entropy(z: Array, y: Array) -> Array:
    """-y log softmax(z), summed over the classes and the samples."""
    z = z - z.max(axis=-1, keepdims=True)
    return -(y * (z - np.log(np.exp(z).sum(axis=-1, keepdims=True)))).sum()


# Images are (samples, channels, rows, columns).


def windows(x: Array, size: Any, stride: Any) -> Any:
    """Each place (i, j) of the output, with the rows and columns of x that it sees."""
    for i, top in enumerate(range(0, x.shape[2] - size[0] + 1, stride[0])):
        for j, left in enumerate(range(0, x.shape[3] - size[1] + 1, stride[1])):
            yield i, j, slice(top, top + size[0]), slice(left, left + size[1])


def conv2d_forward(
    x: Array, kernel: Array, bias: Array, stride: Any = (1, 1), padding: Any = ((0, 0), (0, 0))
) -> Array:
    """Slide each kernel over the image, and sum its products with the patch under it."""
    x = np.pad(x, [(0, 0), (0, 0), *padding])
    height, width = (np.array(x.shape[2:]) - kernel.shape[2:]) // stride + 1
    out = np.zeros((len(x), len(kernel), height, width), np.result_type(x, kernel))
    for i, j, rows, columns in windows(x, kernel.shape[2:], stride):
        out[:, :, i, j] = np.einsum("ncuv,ocuv->no", x[:, :, rows, columns], kernel) + bias
    return out


def conv2d_backward(
    dout: Array, x: Array, kernel: Array, stride: Any = (1, 1), padding: Any = ((0, 0), (0, 0))
) -> Any:
    """The kernel was used at every place, so its gradient is a sum over the patches."""
    top, left, height, width = padding[0][0], padding[1][0], x.shape[2], x.shape[3]
    x = np.pad(x, [(0, 0), (0, 0), *padding])
    dx, dkernel = np.zeros_like(x), np.zeros_like(kernel)
    for i, j, rows, columns in windows(x, kernel.shape[2:], stride):
        dkernel += np.einsum("no,ncuv->ocuv", dout[:, :, i, j], x[:, :, rows, columns])
        dx[:, :, rows, columns] += np.einsum("no,ocuv->ncuv", dout[:, :, i, j], kernel)
    return dx[:, :, top : top + height, left : left + width], dkernel, dout.sum(axis=(0, 2, 3))


def max_pool_forward(x: Array, size: Any, stride: Any, padding: Any = ((0, 0), (0, 0))) -> Array:
    """Keep the largest entry of each window."""
    x = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=-np.inf)
    height, width = (np.array(x.shape[2:]) - size) // stride + 1
    out = np.zeros((*x.shape[:2], height, width), x.dtype)
    for i, j, rows, columns in windows(x, size, stride):
        out[:, :, i, j] = x[:, :, rows, columns].max(axis=(2, 3))
    return out


def max_pool_backward(
    dout: Array, x: Array, size: Any, stride: Any, padding: Any = ((0, 0), (0, 0))
) -> Array:
    """Each window's winner gets its gradient. Entries that tie share it."""
    top, left, height, width = padding[0][0], padding[1][0], x.shape[2], x.shape[3]
    x = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=-np.inf)
    dx = np.zeros_like(x)
    for i, j, rows, columns in windows(x, size, stride):
        patch = x[:, :, rows, columns]
        winners = patch == patch.max(axis=(2, 3), keepdims=True)
        shares = winners / winners.sum(axis=(2, 3), keepdims=True)
        dx[:, :, rows, columns] += shares * dout[:, :, i, j, None, None]
    return dx[:, :, top : top + height, left : left + width]


def mean_pool_forward(x: Array, size: Any, stride: Any, padding: Any = ((0, 0), (0, 0))) -> Array:
    """Take the mean of each window."""
    x = np.pad(x, [(0, 0), (0, 0), *padding])
    height, width = (np.array(x.shape[2:]) - size) // stride + 1
    out = np.zeros((*x.shape[:2], height, width), x.dtype)
    for i, j, rows, columns in windows(x, size, stride):
        out[:, :, i, j] = x[:, :, rows, columns].mean(axis=(2, 3))
    return out


def mean_pool_backward(
    dout: Array, x: Array, size: Any, stride: Any, padding: Any = ((0, 0), (0, 0))
) -> Array:
    """Each window's gradient is spread evenly over its entries."""
    top, left, height, width = padding[0][0], padding[1][0], x.shape[2], x.shape[3]
    x = np.pad(x, [(0, 0), (0, 0), *padding])
    dx = np.zeros_like(x)
    for i, j, rows, columns in windows(x, size, stride):
        dx[:, :, rows, columns] += dout[:, :, i, j, None, None] / (size[0] * size[1])
    return dx[:, :, top : top + height, left : left + width]


# A recurrent cell is given two weighted sums, of the input and of the last h. It returns the new
# state, and the gates that its backward pass will need.


def sigmoid(z: Array) -> Array:
    """1 / (1 + exp(-z)), in a form that cannot overflow."""
    return np.exp(-np.logaddexp(0, -z))


def tanh_cell(from_x: Array, from_h: Array, state: Any) -> Any:
    h = np.tanh(from_x + from_h)
    return [h], [h]


def tanh_cell_backward(dstate: Any, state: Any, gates: Any) -> Any:
    (dh,), (h,) = dstate, gates
    dsum = dh * (1 - h**2)
    return dsum, dsum, [0]


def relu_cell(from_x: Array, from_h: Array, state: Any) -> Any:
    h = np.maximum(from_x + from_h, 0)
    return [h], [h]


def relu_cell_backward(dstate: Any, state: Any, gates: Any) -> Any:
    (dh,), (h,) = dstate, gates
    dsum = dh * (h > 0)
    return dsum, dsum, [0]


def gru_cell(from_x: Array, from_h: Array, state: Any) -> Any:
    (r_x, z_x, n_x), (r_h, z_h, n_h) = np.split(from_x, 3, -1), np.split(from_h, 3, -1)
    r, z = sigmoid(r_x + r_h), sigmoid(z_x + z_h)  # the reset and update gates
    n = np.tanh(n_x + r * n_h)  # the candidate
    return [(1 - z) * n + z * state[0]], [r, z, n, n_h]


def gru_cell_backward(dstate: Any, state: Any, gates: Any) -> Any:
    (dh,), (h_before,), (r, z, n, n_h) = dstate, state, gates
    dn = dh * (1 - z) * (1 - n**2)
    dz = dh * (h_before - n) * z * (1 - z)
    dr = dn * n_h * r * (1 - r)
    return np.concatenate([dr, dz, dn], -1), np.concatenate([dr, dz, dn * r], -1), [dh * z]


def lstm_cell(from_x: Array, from_h: Array, state: Any) -> Any:
    i, f, g, o = np.split(from_x + from_h, 4, -1)
    i, f, o = sigmoid(i), sigmoid(f), sigmoid(o)  # the input, forget and output gates
    g = np.tanh(g)  # the candidate
    c = f * state[1] + i * g
    return [o * np.tanh(c), c], [i, f, g, o, c]


def lstm_cell_backward(dstate: Any, state: Any, gates: Any) -> Any:
    (dh, dc), (_, c_before), (i, f, g, o, c) = dstate, state, gates
    dc = dc + dh * o * (1 - np.tanh(c) ** 2)
    di, df = dc * g * i * (1 - i), dc * c_before * f * (1 - f)
    dg, do = dc * i * (1 - g**2), dh * np.tanh(c) * o * (1 - o)
    dsum = np.concatenate([di, df, dg, do], -1)
    return dsum, dsum, [0, dc * f]  # The cell state's gradient meets only the forget gate.


def through_time(cell: Any, xs: Array, state: Any, weights: Any) -> Any:
    """Run a cell along a sequence, with the same weights at every step."""
    W_ih, W_hh, b_ih, b_hh = weights
    hs, memory = [], []
    for x in xs:
        new, gates = cell(x @ W_ih.T + b_ih, state[0] @ W_hh.T + b_hh, state)
        memory.append((x, state, gates))
        hs.append(new[0])
        state = new
    return np.stack(hs), state, memory


def back_through_time(
    cell_backward: Any, dhs: Array, dstate: Any, weights: Any, memory: Any
) -> Any:
    """Go through the steps in reverse. Each adds its part to the shared weights' gradients."""
    W_ih, W_hh, _, _ = weights
    dxs, dW_ih, dW_hh, db_ih, db_hh = [], 0, 0, 0, 0
    for t in reversed(range(len(memory))):
        x, state, gates = memory[t]
        dstate = [dstate[0] + dhs[t], *dstate[1:]]  # h went to the next step, and to the output.
        dfrom_x, dfrom_h, dstate = cell_backward(dstate, state, gates)
        dstate[0] = dstate[0] + dfrom_h @ W_hh
        dxs.append(dfrom_x @ W_ih)
        dfrom_x, dfrom_h, x, h = np.atleast_2d(dfrom_x, dfrom_h, x, state[0])  # a row a sample
        dW_ih, db_ih = dW_ih + dfrom_x.T @ x, db_ih + dfrom_x.sum(axis=0)
        dW_hh, db_hh = dW_hh + dfrom_h.T @ h, db_hh + dfrom_h.sum(axis=0)
    return np.stack(dxs[::-1]), dstate, [dW_ih, dW_hh, db_ih, db_hh]


# Inside attention, arrays are (samples, heads, positions, features).


def split_heads(x: Array, W: Array, b: Array, parts: int, heads: int, order: Any) -> Any:
    """Project x to queries, keys or values, and give each head a slice of the features."""
    projected = np.split(x @ W.T + b, parts, -1)
    return [part.reshape(*x.shape[:-1], heads, -1).transpose(order) for part in projected]


def split_heads_backward(dparts: Any, x: Array, W: Array, order: Any) -> Any:
    joined = [part.transpose(np.argsort(order)).reshape(*x.shape[:-1], -1) for part in dparts]
    dprojected = np.concatenate(joined, -1)
    rows = dprojected.reshape(-1, len(W))
    return dprojected @ W, rows.T @ x.reshape(len(rows), -1), rows.sum(axis=0)


def join_heads(A: Array, V: Array, W: Array, b: Array, order: Any) -> Array:
    """Each head takes its weighted mean of the values. Side by side, they are projected."""
    heads = (A @ V).transpose(order)
    return heads.reshape(*heads.shape[:-2], -1) @ W.T + b


def join_heads_backward(dout: Array, A: Array, V: Array, W: Array, order: Any) -> Any:
    heads, rows = (A @ V).transpose(order), dout.reshape(-1, len(W))
    dheads = (dout @ W).reshape(heads.shape).transpose(np.argsort(order))
    return dheads @ V.mT, A.mT @ dheads, rows.T @ heads.reshape(len(rows), -1), rows.sum(axis=0)
