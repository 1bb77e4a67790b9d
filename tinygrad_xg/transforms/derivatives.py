"""Whole matrices of derivatives, and their products with a vector.

In each function `x` is a tensor, a tuple of tensors that `f` takes as its arguments, or a module,
which `f` is given and whose parameters are the variables. No `.grad` changes. With `create_graph`
the result can be differentiated in turn.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core import Tensor, using, wrap
from .point import Point, keeps_graph, pull_back
from .repeating import op_by_op, refuse_huge
from .rows import jacobian_blocks


class Product(NamedTuple):
    """The function's value, and a matrix of its derivatives times a vector."""

    value: Any
    product: Any


def jacobian(f: Callable[..., Any], x: Any, create_graph: bool = False) -> Any:
    """The derivative of each entry of `f(x)` by each entry of `x`: shape `(*f(x).shape, *x.shape)`.

    >>> xg.jacobian(lambda x: x * x[0], xg.tensor([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """
    graph = keeps_graph(create_graph)
    with op_by_op(), using(recording=True):
        point = Point(x, graph)
        outputs, several = point.call(f)
        size = sum(y.size for y in outputs)
        advice = "xg.jvp and xg.grad multiply it by a vector without building it."
        refuse_huge("this Jacobian", size, point.size, point.itemsize, advice)
        blocks = None
        if size > 16 * (point.size + 4):  # A tall matrix has far fewer columns than rows.
            with contextlib.suppress(TypeError):  # A user's rule may work on plain arrays only.
                blocks = _by_columns(outputs, point.variables, graph)
        blocks = blocks or jacobian_blocks(outputs, point.variables, graph)
    rows = tuple(point.pack(_finished(row, graph)) for row in blocks)
    return rows if several else rows[0]


def hessian(f: Callable[..., Any], x: Any, create_graph: bool = False) -> Any:
    """The second derivatives of a function with one value: shape `(*x.shape, *x.shape)`.

    >>> xg.hessian(lambda x: x[0] ** 2 * x[1], xg.tensor([1.0, 3.0])).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    graph = keeps_graph(create_graph)
    with op_by_op(), using(recording=True):
        point = Point(x, graph)
        advice = "xg.hvp multiplies it by a vector without building it."
        refuse_huge("this Hessian", point.size, point.size, point.itemsize, advice)
        _, gradients = _value_and_gradients(f, point)
        blocks = jacobian_blocks(gradients, point.variables, graph)
    return point.pack([point.pack(_finished(row, graph)) for row in blocks])


def jvp(f: Callable[..., Any], x: Any, v: Any, create_graph: bool = False) -> Product:
    """`f(x)`, and its Jacobian times `v`: how fast the value changes as `x` moves along `v`.

    >>> xg.jvp(lambda x: x * x, xg.tensor([2.0, 3.0]), [1.0, 0.5])
    Product(value=tensor([4., 9.]), product=tensor([4., 3.]))
    """
    graph = keeps_graph(create_graph)
    with op_by_op(), using(recording=True):
        point = Point(x, graph)
        direction = point.direction(v)
        outputs, several = point.call(f)
        gradients, upstream = _transposed(outputs, point.variables)
        products = pull_back(gradients, upstream, direction, graph)
    results = _finished(outputs, graph), _finished(products, graph)
    return Product(*(tuple(tensors) if several else tensors[0] for tensors in results))


def hvp(f: Callable[..., Any], x: Any, v: Any, create_graph: bool = False) -> Product:
    """`f(x)`, and its Hessian times `v`, for the price of a few backward passes.

    >>> xg.hvp(lambda x: (x**3).sum(), xg.tensor([1.0, 2.0]), [1.0, 1.0])
    Product(value=tensor(9.), product=tensor([ 6., 12.]))
    """
    graph = keeps_graph(create_graph)
    with op_by_op(), using(recording=True):
        point = Point(x, graph)
        direction = point.direction(v)
        value, gradients = _value_and_gradients(f, point)
        products = pull_back(gradients, point.variables, direction, graph)
    return Product(_finished([value], graph)[0], point.pack(_finished(products, graph)))


def _value_and_gradients(f: Callable[..., Any], point: Point) -> tuple[Tensor, list[Tensor]]:
    outputs, several = point.call(f)
    if several or outputs[0].size != 1:
        raise ValueError(
            "a Hessian belongs to a function with one value, but this one gives shapes "
            f"{[y.shape for y in outputs]}. Take the sum, or one entry."
        )
    return outputs[0], pull_back(outputs, point.variables, [None], True)


def _transposed(
    outputs: Sequence[Tensor], variables: Sequence[Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """`J.T @ u` and `u`. The first is linear in `u`, so a backward pass from it applies `J` itself.

    That gives forward mode with no second table of derivatives.
    """
    upstream = [
        wrap(np.ones(y.shape, np.result_type(y.dtype, 1.0))).requires_grad_() for y in outputs
    ]
    return pull_back(outputs, variables, upstream, True), upstream


def _by_columns(
    outputs: Sequence[Tensor], variables: Sequence[Tensor], graph: bool
) -> list[list[Tensor]]:
    turned = jacobian_blocks(*_transposed(outputs, variables), graph)

    def block(x: Tensor, y: Tensor, turned: Tensor) -> Tensor:
        return turned.reshape(x.size, y.size).T.reshape(y.shape + x.shape).to(x.dtype)

    return [
        [block(x, y, row[i]) for x, row in zip(variables, turned, strict=True)]
        for i, y in enumerate(outputs)
    ]


def _finished(tensors: Sequence[Tensor], graph: bool) -> list[Tensor]:
    """Tensors that are nobody's view, with their graph only if it was asked for."""
    return [wrap(x.array, x.source if graph else None) for x in tensors]
