import pytest

import tinygrad_xg as xg
from tinygrad_xg import networks

X, _ = xg.data.xor()
NAMES = ["Perceptron", *(name for name in networks.__all__ if name.endswith("Classifier"))]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("y", "message"), [(["a", None, "b", "a"], "row 1 of y is None"), (["a"] * 4, "only one class")]
)
def test_every_classifier_says_what_is_wrong_with_the_labels(name, y, message):
    with pytest.raises(ValueError, match=message):
        getattr(networks, name)().fit(X, y)
