"""The page, in real browsers."""

import subprocess

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.browsers import OLD_PROJECTOR, PHONE, PROJECTOR
from tests.teaching import examples

pytestmark = pytest.mark.system


def title(page):
    return page.inner_text(".current h2")


def visible(page, selector, what="x.textContent"):
    return page.evaluate(
        f"""(selector) => [...document.querySelectorAll(selector)]
            .filter((x) => x.checkVisibility({{ visibilityProperty: true }})).map((x) => {what})""",
        selector,
    )


def go_to(page, heading):
    page.click("#list")
    number = [entry.partition(". ")[2] for entry in visible(page, "nav button")].index(heading)
    page.click(f"nav button:nth-child({number + 1})")
    assert title(page) == heading


def test_buttons_and_keys_step_both_ways(show):
    with show(examples.reused().html()) as page:
        assert title(page) == "What we start from" and visible(page, "#back:disabled")
        page.click("#next")
        assert title(page) == "Compute h"
        page.keyboard.press("ArrowRight")
        assert title(page) == "Compute t1"
        page.keyboard.press("ArrowLeft")
        page.click("#back")
        assert title(page) == "What we start from"
        page.click("#to-backward")
        assert title(page) == "Start at y"
        for count in ("6 / 11", "7 / 11"):  # Space goes on, and does not press the button again.
            page.keyboard.press("Space")
            assert page.inner_text("#count") == count
        page.keyboard.press("End")
        page.keyboard.press("ArrowRight")
        assert title(page) == "The gradients" and visible(page, "#next:disabled")
        page.evaluate("new Promise((done) => setTimeout(done, 200))")
        page.reload()
        assert page.inner_text("#count") == "11 / 11"


def test_numbers_appear_as_the_passes_reach_them_and_go_again(show):
    with show(examples.reused().html()) as page:
        assert (visible(page, "svg .value"), visible(page, "svg .grad")) == (["2"], [])
        page.click("#to-backward")
        assert sorted(visible(page, "svg .value")) == ["16", "2", "20", "4"]
        page.click("#next")
        sums, edges = [], []
        for _ in range(3):
            page.click("#next")
            sums += visible(page, "#n1 .grad")
            edges += visible(page, ".edge.lit", "x.id")
        assert sums == ["1", "5", "9"] and len(edges) == len(set(edges)) == 3
        page.click("#back")
        assert visible(page, "#n1 .grad") == ["5"] and visible(page, "#n0 .grad") == []


#: Steps to the end, and gives each fault with its slide.
FAULTS = """() => {
    const faults = [], seen = new Set(), page = document.documentElement;
    do {
        const slide = cues[current].slides[0], room = stage.getBoundingClientRect();
        const lit = byId(cues[current].lit[0]).getBoundingClientRect();
        const x = (lit.left + lit.right) / 2, y = (lit.top + lit.bottom) / 2;
        const found = {
            wide: page.scrollWidth > innerWidth || panel.scrollWidth > panel.clientWidth,
            cut: [...slide.querySelectorAll("dd")].some((r) => r.scrollWidth > r.clientWidth + 1),
            tall: panel.scrollHeight > panel.clientHeight,
            small: parseFloat(getComputedStyle(slide).fontSize) < 13.5,
            unlit: x < room.left || x > room.right || y < room.top || y > room.bottom,
        };
        for (const fault in found) if (found[fault]) faults.push([current + 1, fault]);
        slide.querySelectorAll(".line").forEach((row) => row.checkVisibility() && seen.add(row));
    } while (!byId("next").disabled && !byId("next").click());
    const rows = cues.flatMap((cue) => [...cue.slides[0].querySelectorAll(".line")]);
    return rows.length === seen.size ? faults : "a line never showed";
}"""


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("example", ["mazur", "melon", "mlp", "cnn", "lstm", "cells", "attention"])
def test_every_slide_fits_with_its_lit_part_in_sight(show, example, lang):
    with show(getattr(examples, example)(lang=lang).html()) as page:
        for width, height in (PROJECTOR, OLD_PROJECTOR, PHONE):
            page.set_viewport_size({"width": width, "height": height})
            page.keyboard.press("Home")
            assert page.evaluate(FAULTS) == [], width


def test_the_books_drawing_is_whole_and_legible_on_an_old_projector(show):
    with show(examples.melon().html(), OLD_PROJECTOR) as page:
        page.keyboard.press("End")
        sizes = visible(page, "#stage text", "x.getAttribute('font-size') * x.getScreenCTM().a")
        assert min(sizes) >= 14 and not visible(page, "#whole")
        assert "0.705925" in visible(page, ".current .matrix i")  # w + Δw


def test_a_phones_header_marks_the_pass_that_is_running(show):
    with show(examples.reused().html(), PHONE) as page:
        for key, name in (("Home", "Forward pass"), ("End", "Backward pass")):
            page.keyboard.press(key)
            marked = "getComputedStyle(x).backgroundColor != 'rgba(0, 0, 0, 0)' && x.textContent"
            assert [*filter(None, visible(page, "header button", marked))] == [name]


def test_a_box_goes_to_its_steps_and_a_layer_opens(show):
    with show(examples.cnn().html()) as page:
        page.click("#whole")
        page.click("#n1")  # the kernel
        assert title(page) == "Convolution: the gradient of the kernel W1"
        page.click("#n3")
        assert title(page) == "Convolution: compute z1"
        page.click("#open")
        assert page.inner_text("#count") == "2.1 / 16" and "contract" in page.inner_text(".current")
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        assert title(page) == "ReLU: compute h1"


def test_the_window_slides_over_the_image(show):
    corners = "[x.style.top, x.style.left, x.style.width].map((n) => Math.round(parseFloat(n)))"
    with show(examples.cnn().html()) as page:
        page.click("#next")
        page.evaluate("() => { setInterval = (tick) => { window.tick = tick; return 1; } }")
        page.click("#play")
        assert visible(page, ".window", corners) == [[0, 0, 50], [0, 0, 25]]
        page.evaluate("() => { for (let i = 0; i < 6; i++) tick(); }")  # to row 1, column 2
        assert visible(page, ".window", corners) == [[17, 33, 50], [25, 50, 25]]
        go_to(page, "Max pooling: back to h1")
        assert len(visible(page, ".current .map:last-child .mark")) == 4


def test_a_heat_map_opens_to_every_number(show):
    entries = np.arange(2 * 3 * 70.0).reshape(2, 3, 70) - 9
    with show(xg.explain(xg.tensor(entries, requires_grad=True).sum()).html()) as page:
        page.click(".current .heat")
        assert visible(page, "#numbers td")[:2] == ["−9", "−8"]
        page.evaluate(
            """() => document.querySelectorAll("#numbers select").forEach((menu) => {
                menu.selectedIndex = menu.length - 1;
                menu.dispatchEvent(new Event("change", { bubbles: true }));
            })"""
        )
        assert [*map(float, visible(page, "#numbers td"))] == entries[1, :, 50:].ravel().tolist()
        page.keyboard.press("Escape")
        page.keyboard.press("ArrowRight")
        assert title(page) == "Compute L"


def test_each_slide_is_printed_on_a_sheet(show):
    with show(examples.melon().html()) as page:
        text = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf()).decode()
    sheets = text.split("\f")[:-1]
    assert len(sheets) == 13 and "13. Take the step" in sheets[-1] and "Hidden layer" in sheets[-1]


def test_the_button_turns_the_page_and_the_drawing_dark(show):
    brightness = """() => ["body", "#n0 path"].map((selector, i) => {
        const style = getComputedStyle(document.querySelector(selector));
        return parseInt((i ? style.fill : style.backgroundColor).slice(4));
    })"""
    with show(examples.reused().html()) as page:
        assert page.evaluate("getComputedStyle(document.body).colorScheme") == "light dark"
        assert min(page.evaluate(brightness)) > 192
        page.click("#theme")
        assert max(page.evaluate(brightness)) < 64


def test_names_stay_text(show):
    with show(examples.odd_names().html()) as page:
        in_formulas = page.evaluate(
            "[...cues.at(-1).slides[0].querySelectorAll('mtext')].map((x) => x.textContent)"
        )
        page.click("#list")
        for name in examples.ODD_NAMES[:-2]:
            assert name in in_formulas and name in visible(page, "svg text")
            assert any(entry.endswith(f"back to {name}") for entry in visible(page, "nav button"))


def test_a_layers_names_stay_text(show):
    name = "<img src=x>{y}#dx$&"
    x = xg.tensor(np.ones((3, 2)), requires_grad=True, name=name)
    loss = xg.nn.Linear(2, 2)(xg.nn.RNN(2, 2)(x)[0]).sum()
    loss.name = name + "!"
    with show(xg.explain(loss).html()) as page:
        go_to(page, "RNN: the gradient through time")
        assert f"‖∂{name}!/∂hₜ‖" in visible(page, ".chart text")
        assert page.evaluate("document.images.length") == 0


def test_a_folded_box_shows_no_gradient_but_that_of_the_step(show):
    with show(examples.mazur(max_nodes=6).html()) as page:
        go_to(page, "From t2 back to W2")
        assert visible(page, ".node.lit.muted") and not visible(page, ".muted .grad")


def test_two_lessons_in_a_notebook_step_separately(show):
    cells = examples.reused()._repr_html_() + examples.melon()._repr_html_()
    # A frame keeps its page to itself, so each is made to report.
    report = "onclick = () => parent.postMessage(byId(`count`).value, `*`); fromAddress();\n&lt;"
    cells = cells.replace("fromAddress();\n\n&lt;", report)
    listen = "<script>heard = []; onmessage = (event) => heard.push(event.data)</script>"
    with show(
        f'<meta charset="utf-8"><link rel="icon" href="data:,">{listen}{cells}', (1000, 1400)
    ) as page:
        first, second = visible(page, "iframe", "x.getBoundingClientRect().toJSON()")
        for frame in (first, first, second):
            page.mouse.click(frame["right"] - 40, frame["bottom"] - 20)  # Next
            page.evaluate("new Promise((done) => setTimeout(done, 300))")
        assert page.evaluate("heard") == ["2 / 11", "3 / 11", "2 / 13"]
