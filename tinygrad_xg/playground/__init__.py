"""A page in which a model trains live. It runs `fit`'s own step, compiled to WebAssembly.

samples      the data, and what its targets mean
experiment   the functions that a page calls: the step, validation, shuffling and reseeding
layers       finding a model's hidden units
wasm         those functions as a WebAssembly module
page, words  the HTML file, whose scripts in assets/ draw but do not differentiate
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..nn import Module
from ..optim import Optimizer
lazy from ..compiler import CompileError
lazy from ..training.inputs import Casts, uncompiled
lazy from ..training.settings import check_fit
lazy from .experiment import Experiment
lazy from .page import Playground
lazy from .samples import Samples


def playground(
    model: Module | Mapping[str, Module],
    X: Any,
    y: Any = None,
    *,
    loss: Callable[..., Any],
    optimizer: Optimizer | Callable[..., Optimizer],
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int = 0,
    penalty: Any = None,
    validation: Any = None,
    features: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    title: str | None = None,
    lang: str = "en",
) -> Playground:
    """A page in which the model trains live. Save it, or show it in a notebook.

    The other arguments are `fit`'s, and so are the losses. The model itself is not changed.

    model      a module, or a dict of them by name
    X, y       arrays or, without y, a dict of pairs `(X, y)` by name
    optimizer  an optimizer or, for several models, a function that makes one from parameters
    features   the names of X's columns
    classes    the names of the classes
    title      the page's heading
    lang       "en" for English or "zh" for Chinese

    >>> X, y = xg.data.xor()
    >>> model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
    >>> sgd = optim.SGD(model.parameters(), lr=0.5)
    >>> play = xg.playground(model, X, y, loss=nn.CrossEntropyLoss(), optimizer=sgd)
    >>> play.save(getfixture("tmp_path") / "play.html")
    """
    page = Playground([], title, lang)
    models = model if isinstance(model, Mapping) else {None: model}
    sets = X if isinstance(X, Mapping) and y is None else {None: (X, y)}
    if not models or not sets:
        raise ValueError("a playground needs at least one model and one data set")
    is_made = isinstance(optimizer, Optimizer) or not callable(optimizer)
    if is_made and len(models) > 1:
        raise TypeError(
            "each model needs its own optimizer: pass a function, as lambda p: optim.SGD(p, lr=0.1)"
        )
    for data_name, pair in sets.items():
        for name, each in models.items():
            each = uncompiled(each)
            own: Any = optimizer if is_made else optimizer(each.parameters())  # type: ignore[operator]
            check_fit(each, loss, own, 0, batch_size, None, validation, True)
            samples = Samples(Casts(each), pair, validation, seed, features, classes)
            name = type(each).__name__ if name is None else str(name)
            try:
                experiment = Experiment(each, samples, loss, own, penalty, seed)
                described = experiment.describe(batch_size, shuffle)
            except CompileError as error:
                raise CompileError(
                    f"{name}, trained by {type(own).__name__}, cannot run in a playground, since "
                    f"{error}. A page has no Python, so use only ops that compile."
                ) from None
            data_name = None if data_name is None else str(data_name)
            page.experiments.append({"model": name, "data": data_name, **described})
    return page
