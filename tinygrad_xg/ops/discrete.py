"""Comparisons, rounding, logic and checks: ops through which no gradient flows."""

from typing import Any

import numpy as np

from .op import Array, Op

equal = Op("equal", np.equal, formula="[#1 = #2]")
not_equal = Op("not_equal", np.not_equal, formula=r"[#1 \ne #2]")
less = Op("less", np.less, formula="[#1 < #2]")
less_equal = Op("less_equal", np.less_equal, formula=r"[#1 \le #2]")
greater = Op("greater", np.greater, formula="[#1 > #2]")
greater_equal = Op("greater_equal", np.greater_equal, formula=r"[#1 \ge #2]")
isnan = Op("isnan", np.isnan, formula=r"[#1 \ne #1]")
isinf = Op("isinf", np.isinf, formula=r"[\left|#1\right| = \infty]")
isfinite = Op("isfinite", np.isfinite, formula=r"[\left|#1\right| < \infty]")

sign = Op("sign", np.sign, formula=r"\operatorname{sign}(#1)")
floor = Op("floor", np.floor, formula=r"\lfloor #1 \rfloor")
ceil = Op("ceil", np.ceil, formula=r"\lceil #1 \rceil")
trunc = Op("trunc", np.trunc, formula=r"\operatorname{trunc}(#1)")
rint = Op("rint", np.rint, formula=r"\operatorname{round}(#1)")
floor_divide = Op(
    "floor_divide", np.floor_divide, formula=r"\lfloor #1 / #2 \rfloor", promotes=True
)

bitwise_and = Op("and", np.bitwise_and, formula=r"#1 \wedge #2")
bitwise_or = Op("or", np.bitwise_or, formula=r"#1 \vee #2")
bitwise_xor = Op("xor", np.bitwise_xor, formula=r"#1 \oplus #2")
invert = Op("not", np.invert, formula=r"\neg #1")
right_shift = Op("right_shift", np.right_shift, formula=r"#1 \gg #2")

#: The one entry of an array as a Python number, which widens no dtype. Unlike `.item()`, this
#: stays a run-time value in compiled code, so it is how an optimizer reads its learning rate.
as_number = Op("as_number", lambda x: x.item(), formula="#1")


def _require(ok: Array, values: Array, *, message: str, error: Any = ValueError) -> Array:
    if not ok.all():
        raise error(message.format(np.broadcast_to(values, ok.shape)[~ok][0]))
    return ok


#: `require(ok, values, message="label {} is negative")` raises with the first value that is not
#: ok. An `if` would do the same eagerly, but this check is also made in compiled code.
require = Op("require", _require, formula="#1")
