"""The playground, in Chromium and in Firefox. `show` fails on any request or logged error."""

import functools
from contextlib import contextmanager

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.browsers import OLD_PROJECTOR, PHONE, PROJECTOR
from tests.playground.models import Lambda, X, dense, fit, play, y
from tinygrad_xg import nn, optim
from tinygrad_xg.cli.playground import examples

pytestmark = pytest.mark.system
cached_examples = functools.cache(examples)
close = functools.partial(pytest.approx, rel=1e-5)
random = np.random.default_rng(0)
IMAGES, TOKENS = random.random((41, 1, 8, 8)), random.integers(0, 5, (41, 4))


def until(page, condition):
    """Wait for a condition, and then for the picture that follows."""
    assert page.evaluate(f"""async () => {{
        const frame = () => new Promise(requestAnimationFrame), end = Date.now() + 60000;
        while (!({condition}) && Date.now() < end) await frame();
        await frame(); await frame();
        return Boolean({condition});
    }}""")


@pytest.fixture
def opened(show):
    @contextmanager
    def opened(playground, screen=PROJECTOR):
        with show(playground.html(), screen) as page:
            until(page, "globalThis.playground?.run")
            yield page

    return opened


def click(page, selector):
    page.click(selector)
    until(page, "true")


def enter(page, id, value):
    set_value = "([id, x]) => Object.assign(document.getElementById(id), { value: x })"
    page.evaluate(f"(x) => ({set_value})(x).dispatchEvent(new Event('input'))", [id, value])
    until(page, "true")


def losses(page, key="loss"):
    """Press Play, and pause after three epochs or more. Gives the first three losses."""
    page.click("#play")
    until(page, "playground.run.epochs >= 3")
    click(page, "#play")
    return [epoch[key] for epoch in page.evaluate("playground.run.history.slice(0, 3)")]


def number(page, selector):
    return float(page.inner_text(selector).replace("−", "-"))


def picture(page):
    return page.evaluate("document.getElementById('plot').toDataURL()")


def weights(page):
    return page.evaluate("playground.run.parameters.flatMap((p) => [...p.value.values()])")


def momentum(parameters):
    return optim.SGD(parameters, lr=0.05, momentum=0.9)


def convolutional():
    layers = nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    return nn.Sequential(*layers, nn.Dropout(0.3), nn.Linear(27, 2))


def recurrent():
    parts = nn.Embedding(5, 3), nn.LSTM(3, 4, batch_first=True), nn.Linear(4, 2)
    return Lambda(lambda x, embed, lstm, head: head(lstm(embed(x))[0][:, -1]), *parts)


def wavy():
    return Lambda(
        lambda x, f, g: g(np.sin(f(x)) + abs(f(x)) ** 1.5 + x % 0.7),
        nn.Linear(1, 3),
        nn.Linear(3, 1),
    )


CASES = {
    "dense": (dense, {"batch_size": 8, "penalty": [nn.L1Penalty(0.01), nn.L2Penalty(0.01)]}),
    "summed": (dense, {"loss": nn.CrossEntropyLoss(reduction="sum"), "shuffle": False}),
    "book": (
        lambda: xg.networks.BPNetwork(2, 3, 1, np.float64),
        {"y": y[:, None], "loss": xg.networks.BPNetwork.error, "batch_size": 1, "seed": 7},
    ),
    "curve": (wavy, {"X": X[:, :1], "y": X[:, 1:], "loss": nn.MSELoss(), "batch_size": None}),
    # Its 33 training rows leave a lone one, which joins the last batch.
    "images": (convolutional, {"X": IMAGES, "batch_size": 8, "optimizer": momentum}),
    "tokens": (recurrent, {"X": TOKENS, "batch_size": 11}),
    "in blocks": (
        lambda: nn.Sequential(nn.Linear(784, 300), nn.Tanh(), nn.Linear(300, 2)),
        {"X": random.random((41, 784)) / 9, "batch_size": None, "optimizer": momentum},
    ),
}


@functools.cache
def case(name):
    build, options = CASES[name]
    model, options = build(), {"validation": 0.2, **options}
    return play(model, **options), fit(model, **options)


@functools.cache
def small():
    return play(dense(), batch_size=8)


@pytest.mark.parametrize("name", CASES)
def test_the_losses_are_fits(opened, name):
    playground, history = case(name)
    tolerance = 1e-12 if name == "book" else 1e-5
    with opened(playground) as page:
        assert losses(page) == pytest.approx(history.loss, rel=tolerance)
        assert losses(page, "held") == pytest.approx(history.val_loss, rel=tolerance)


def test_play_pause_step_reset_and_reseed(opened):
    with opened(small()) as page:
        start, first = weights(page), losses(page)
        paused = page.inner_text("#updates")
        until(page, "true")
        assert page.inner_text("#updates") == paused and weights(page) != start

        click(page, "#reset")
        assert page.inner_text("#epoch") == "0" and weights(page) == start
        click(page, "#step")
        page.keyboard.press("ArrowRight")
        until(page, "playground.run.updates === 2")
        assert page.inner_text("#updates") == "2 updates" and losses(page) == first
        click(page, "#reset")
        page.keyboard.press("Space")
        until(page, "playground.playing")
        page.keyboard.press("Space")
        until(page, "!playground.playing")

        click(page, "#reseed")
        other = weights(page)
        assert all(a != b for a, b in zip(start, other, strict=True))
        assert losses(page) != first
        click(page, "#reset")
        assert weights(page) == other
        click(page, "#reseed")
        assert weights(page) not in (start, other)


def test_the_settings_are_fits_arguments(opened):
    with opened(small()) as page:
        for id, position in {"rate": 16, "l2": 17, "l1": 13}.items():
            enter(page, id, position)
        assert [number(page, f"#{id}-value") for id in ("rate", "l2", "l1")] == [0.1, 0.01, 0.001]
        options = {
            "optimizer": lambda parameters: optim.Adam(parameters, lr=0.1),
            "penalty": [nn.L2Penalty(0.01), nn.L1Penalty(0.001)],
        }
        for choice, size in enumerate([1, 8, None], 1):
            click(page, f"#batch label:nth-child({choice})")
            click(page, "#reset")
            assert losses(page) == close(fit(dense(), batch_size=size, **options).loss)


def test_an_edited_weight_moves_the_values_the_gradients_and_the_boundary(opened):
    model = dense()
    with xg.no_grad():
        model[2].weight[1, 2] = 2.5
    loss = nn.CrossEntropyLoss()(model(X), y)
    loss.backward()
    with opened(small()) as page:
        before = picture(page)
        click(page, ".target:last-child")  # from the last hidden unit to the last output
        assert page.inner_text("#entry :checked") == "2.weight[1, 2]"
        enter(page, "weight", 2.5)
        assert picture(page) != before
        assert number(page, "#training output") == pytest.approx(loss.item(), abs=0.005)
        assert number(page, "#slope") == pytest.approx(model[2].weight.grad[1, 2].item(), abs=1e-3)
        size = model[2].weight.grad.square().mean().sqrt().item()
        assert number(page, "#sizes output:last-child") == pytest.approx(size, abs=1e-3)
        shown = page.evaluate("playground.inside.units.map((x) => x.value.textContent)")
        values = [*X[0], *model[0](X[0]).tanh().tolist(), *model(X[0]).tolist()]
        assert [float(x.replace("−", "-")) for x in shown] == pytest.approx(values, abs=0.006)
        assert losses(page) == close(fit(model, batch_size=8).loss)


def test_an_added_point_is_trained_on_until_it_is_undone(opened):
    with opened(small()) as page:
        click(page, "#tools .shape1")
        where = """() => {
            const { x, y } = plot.getBoundingClientRect(), { box } = playground.output;
            return [Math.round(x + box.x(-0.5)), Math.round(y + box.y(0.25))];
        }"""
        before = number(page, "#training output")
        page.mouse.click(*page.evaluate(where))
        until(page, "playground.run.added === 1")
        point = page.evaluate("playground.run.X.row(41)")
        assert point == pytest.approx([-0.5, 0.25], abs=0.02)
        assert number(page, "#training output") != before
        for choice, size in enumerate([1, 8, None], 1):
            click(page, f"#batch label:nth-child({choice})")
            click(page, "#reset")
            assert losses(page) == close(fit(dense(), [*X, point], [*y, 1], batch_size=size).loss)
        click(page, "#undo")
        click(page, "#reset")
        assert losses(page) == close(fit(dense(), batch_size=None).loss)


def test_each_model_can_be_chosen_for_each_set(opened):
    models, sets = {"a": dense(), "b": nn.Linear(2, 2)}, {"moons": (X, y), "xor": xg.data.xor()}
    with opened(play(models, sets, None, batch_size=None)) as page:
        click(page, "#model label:last-child")
        click(page, "#data label:last-child")
        until(page, "playground.run.rows.length === 4")
        assert losses(page) == close(fit(models["b"], *sets["xor"]).loss)


def test_a_run_that_diverges_says_so_and_can_be_reset(opened):
    sgd = functools.partial(optim.SGD, lr=10)
    with opened(play(nn.Linear(2, 1), y=X[:, :1], loss=nn.MSELoss(), optimizer=sgd)) as page:
        page.click("#play")
        until(page, "!playground.playing")
        assert "diverged" in page.inner_text("#notice")
        click(page, "#reset")
        assert page.evaluate("notice.textContent") == "" and number(page, "#training output") > 0


def test_images_have_kernels_and_predictions(opened):
    model = convolutional()
    answers = xg.predict(model, IMAGES[:24]).argmax(axis=1)
    with opened(play(model, IMAGES, classes=["no", "yes"], batch_size=None)) as page:
        assert page.inner_text("#gallery h3").startswith("Kernels of 0.weight")
        assert page.evaluate("document.querySelector('.maps').children.length") == 3
        shown = page.evaluate(
            "[...document.querySelectorAll('#samples b')].map((b) => b.innerText)"
        )
        assert shown == [["no", "yes"][k] for k in answers]


def test_users_text_stays_text(opened):
    text = "</script><!--<u id=x>{{style}}$&\"'{name}"
    model = nn.Module()
    model.forward = lambda x: getattr(model, text)(x)
    setattr(model, text, nn.Linear(2, 2))
    names = {"title": text, "features": [text, "b"], "classes": [text, "b"], "batch_size": None}
    one = play({text: model}, {text: (X, y)}, None, **names)
    with opened(one + play(model, batch_size=None) + one) as page:
        places = "title", "h1", "#data option", "#model option", ".chip", ".unit small"
        read = "(all) => all.map((x) => document.querySelector(x).textContent)"
        assert page.evaluate(read, places) == [text] * len(places)
        assert page.evaluate(read, ["#entry option"]) == [f"{text}.weight[0, 0]"]
        assert page.evaluate("document.querySelectorAll('u, #x').length") == 0


def test_it_trains_inside_a_notebooks_frame(show):
    """The frame has no origin, so the test adds a script that presses Play and reports."""
    report = """<script>setInterval(() => {
        if (globalThis.playground?.run && !playground.playing) play.click();
        parent.postMessage(globalThis.playground?.run?.history.slice(0, 3) ?? [], "*");
    }, 50)</script>"""
    escaped = report.replace('"', "&quot;")
    html = small()._repr_html_().replace("&lt;/body&gt;", escaped)
    listener = "<script>onmessage = ({ data }) => (globalThis.heard = data)</script>"
    with show(f"<!doctype html><meta charset=utf-8>{listener}{html}") as page:
        until(page, "globalThis.heard?.length === 3")
        assert [x["loss"] for x in page.evaluate("heard")] == close(fit(dense(), batch_size=8).loss)


@pytest.mark.parametrize("screen", [PROJECTOR, OLD_PROJECTOR, PHONE])
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_commands_page_fits_the_screen(opened, lang, screen):
    spills = """() => [...document.querySelectorAll("html, header, .card, .heading, #loss small")]
        .filter((x) => x.scrollWidth > x.clientWidth + 1).map((x) => x.outerHTML.slice(0, 60))"""
    with opened(cached_examples(lang), screen) as page:
        for choice, rows in enumerate([4, 13, 194], 1):
            page.click(f"#data label:nth-child({choice})")
            until(page, f"playground.run.rows.length === {rows}")
            assert page.evaluate(spills) == []
            assert screen == PHONE or page.evaluate("document.body.scrollHeight") <= screen[1]


def test_the_theme_reaches_the_canvas(opened):
    with opened(small()) as page:
        light = picture(page)
        click(page, "#theme")
        assert picture(page) != light
