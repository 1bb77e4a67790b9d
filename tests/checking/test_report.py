import io
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_xg as xg

cube = xg.Op("cube", lambda x: x**3, [lambda grad, out, x: grad * 6 * x**2])
NAME = '</script><b a="1">&$x_1%$\\'


def failure(name="w"):
    w = xg.tensor([1.0, 2.0], requires_grad=True, name=name)
    return xg.gradcheck(lambda w, b: (cube(w) + b.exp()).sum(), [w, 0.5], raise_exception=False)


def test_the_text_has_the_op_the_line_the_hint_and_both_values():
    lines = str(failure()).splitlines()
    assert lines[0] == "Gradient check failed: the rule for input 0 of cube is wrong."
    assert lines[1].startswith(f"Applied at {__file__}:") and "cube(w)" in lines[2]
    assert lines[3].startswith(f"The rule is at {__file__}:") and "6 * x**2" in lines[4]
    assert lines[5].startswith("Hint: A constant factor is off")
    assert lines[-4].split() == ["w", "FAIL", "all", "2", "2", "0", "[1]", "24", "12", "5.0e-01"]
    assert lines[-3].split()[:2] == ["b", "pass"]
    assert lines[-1] == "Checked: the gradient that tinygrad_xg's backward pass gives."


def test_the_error_is_the_report_and_pickles():
    with pytest.raises(AssertionError) as caught:
        xg.gradcheck(cube, [1.0])
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(error.report) == str(caught.value)


def test_names_stay_text_in_html():
    w = xg.tensor(1.0, requires_grad=True, name=NAME)
    for result in failure(NAME), xg.compare_grads(w * w, {NAME: 1}):
        page = ElementTree.fromstring(result._repr_html_())
        assert page.find(".//td").text == NAME


def test_the_plot_is_level_for_a_wrong_gradient_and_dips_for_a_right_one():
    figure = failure(NAME).plot()
    wrong, right, _ = (line.get_ydata() for line in figure.axes[0].lines)
    assert np.allclose(wrong, 0.5, atol=0.01)
    assert min(right) < 1e-9 < 1e-6 < min(right[0], right[-1])
    figure.savefig(io.BytesIO())
