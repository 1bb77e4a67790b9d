"""Writing LLVM's assembly language, with Python's operators on its registers."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)
_SCALARS = {"f4": "float", "f8": "double", "b1": "i1"}


def type_name(dtype: np.dtype[Any], width: int = 1) -> str:
    scalar = _SCALARS.get(dtype.str[1:]) or f"i{8 * dtype.itemsize}"
    return scalar if width == 1 else f"<{width} x {scalar}>"


class Register:
    """One number, or a vector of `width` of them."""

    __slots__ = ("code", "dtype", "name", "type", "width")

    def __init__(self, code: Code, name: str, dtype: np.dtype[Any], width: int) -> None:
        self.code, self.name, self.dtype, self.width = code, name, dtype, width
        self.type = code.types.get((dtype, width)) or code.learn(dtype, width)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, x: Any) -> Register:
        """`x` if it is a register, or else that number in this register's type."""
        return x if isinstance(x, Register) else self.code.number(x, self.dtype, self.width)

    def emit(self, instruction: str, dtype: Any = None) -> Register:
        return self.code.value(instruction, self.dtype if dtype is None else dtype, self.width)

    def binary(self, other: Any, floats: str, signed: str, unsigned: str = "") -> Register:
        kind = self.dtype.kind
        op = floats if kind == "f" else signed if kind == "i" else unsigned or signed
        return self.emit(f"{op} {self}, {self.like(other).name}", BOOL if "cmp" in op else None)

    def __add__(self, other: Any) -> Register:
        return self.binary(other, "fadd", "add")

    def __sub__(self, other: Any) -> Register:
        return self.binary(other, "fsub", "sub")

    def __mul__(self, other: Any) -> Register:
        return self.binary(other, "fmul", "mul")

    def multiply_add(self, factor: Any, term: Any) -> Register:
        """`self * factor + term`, in one instruction with one rounding if the processor has it."""
        if self.dtype.kind != "f":
            return self * factor + term
        return self.intrinsic("fmuladd", self.like(factor), self.like(term))

    def __truediv__(self, other: Any) -> Register:
        return self.binary(other, "fdiv", "sdiv", "udiv")

    def __neg__(self) -> Register:
        return self.emit(f"fneg {self}") if self.dtype.kind == "f" else self.like(0) - self

    def __and__(self, other: Any) -> Register:
        return self.binary(other, "", "and")

    def __or__(self, other: Any) -> Register:
        return self.binary(other, "", "or")

    def __xor__(self, other: Any) -> Register:
        return self.binary(other, "", "xor")

    def __invert__(self) -> Register:
        return self ^ -1

    def __lshift__(self, other: Any) -> Register:
        return self.binary(other, "", "shl")

    def __rshift__(self, other: Any) -> Register:
        return self.binary(other, "", "ashr", "lshr")

    def __lt__(self, other: Any) -> Register:
        return self.binary(other, "fcmp olt", "icmp slt", "icmp ult")

    def __le__(self, other: Any) -> Register:
        return self.binary(other, "fcmp ole", "icmp sle", "icmp ule")

    def __gt__(self, other: Any) -> Register:
        return self.binary(other, "fcmp ogt", "icmp sgt", "icmp ugt")

    def __ge__(self, other: Any) -> Register:
        return self.binary(other, "fcmp oge", "icmp sge", "icmp uge")

    def equals(self, other: Any) -> Register:
        return self.binary(other, "fcmp oeq", "icmp eq")

    def differs(self, other: Any) -> Register:
        return self.binary(other, "fcmp une", "icmp ne")

    def choose(self, yes: Any, no: Any) -> Register:
        """`yes` where this register is true, and `no` elsewhere."""
        model = yes if isinstance(yes, Register) else no
        return model.emit(f"select {self}, {model.like(yes)}, {model.like(no)}")

    def intrinsic(self, name: str, *others: Register, dtype: Any = None) -> Register:
        """Call one of LLVM's own functions, such as sqrt."""
        args, result = (self, *others), type_name(dtype or self.dtype, self.width)
        for each in [self.dtype] if dtype is None else [dtype, self.dtype]:
            vector = f"v{self.width}" if self.width > 1 else ""
            name += f".{vector}{'f' if each.kind == 'f' else 'i'}{8 * each.itemsize}"
        self.code.declared.add(f"declare {result} @llvm.{name}({', '.join(x.type for x in args)})")
        return self.emit(f"call {result} @llvm.{name}({', '.join(map(str, args))})", dtype)

    def convert(self, how: str, dtype: Any) -> Register:
        return self.emit(
            f"{how} {self} to {type_name(np.dtype(dtype), self.width)}", np.dtype(dtype)
        )

    def splat(self, width: int) -> Register:
        """This register as a vector: a single number goes into every lane."""
        if self.width == width:
            return self
        if not self.name.startswith("%"):
            return Register(self.code, f"splat ({self})", self.dtype, width)
        vector = type_name(self.dtype, width)
        one = self.code.value(f"insertelement {vector} poison, {self}, i32 0", self.dtype, width)
        return one.emit(f"shufflevector {one}, {vector} poison, <{width} x i32> zeroinitializer")

    def lane(self, i: int) -> Register:
        if self.width == 1:
            return self
        return self.code.value(f"extractelement {self}, i32 {i}", self.dtype, 1)

    def shuffle(self, lanes: Sequence[int], other: Register | None = None) -> Register:
        """These lanes of this vector, followed by those of `other`, or by zeros."""
        if len(lanes) == 1:
            return self.lane(lanes[0])
        mask = f"<{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
        instruction = f"shufflevector {self}, {other or self.like(0)}, {mask}"
        return self.code.value(instruction, self.dtype, len(lanes))


class Code:
    """The body of one function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.stack: list[str] = []
        self.declared: set[str] = set()
        self.types: dict[tuple[np.dtype[Any], int], str] = {}
        self.block = "entry"

    def learn(self, dtype: np.dtype[Any], width: int) -> str:
        return self.types.setdefault((dtype, width), type_name(dtype, width))

    def name(self, instruction: str) -> str:
        """Add an instruction, and return the name of its result."""
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def value(self, instruction: str, dtype: np.dtype[Any], width: int = 1) -> Register:
        return Register(self, self.name(instruction), dtype, width)

    def number(self, number: Any, dtype: np.dtype[Any] = INDEX, width: int = 1) -> Register:
        if dtype.kind == "f":  # Both kinds of float are written as the bits of a double.
            text = "0x" + struct.pack(">d", dtype.type(number)).hex()
        else:
            text = str(bool(number)).lower() if dtype.kind == "b" else str(int(number))
        return Register(self, text, dtype, 1).splat(width)

    def on_stack(self, kind: str) -> str:
        """A pointer to room for a value of this type."""
        self.stack.append(f"%stack{len(self.stack)} = alloca {kind}")
        return f"%stack{len(self.stack) - 1}"

    def start(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def when(self, condition: Register, body: Callable[[], Any]) -> None:
        then, after = f"then{len(self.lines)}", f"after{len(self.lines)}"
        self.lines.append(f"br {condition}, label %{then}, label %{after}")
        self.start(then)
        body()
        self.lines.append(f"br label %{after}")
        self.start(after)

    def loop(
        self,
        start: Register,
        stop: Register,
        step: int,
        carried: list[Register],
        body: Callable[[Register, list[Register]], list[Register]],
    ) -> list[Register]:
        """Run `carried = body(i, carried)` for i in range(start, stop, step), at least once."""
        before, head = self.block, f"loop{len(self.lines)}"
        self.lines.append(f"br label %{head}")
        self.start(head)
        first = len(self.lines)
        current = [self.value("", x.dtype, x.width) for x in (start, *carried)]
        results = body(current[0], current[1:])
        following = self.value(f"add nsw {current[0]}, {step}", INDEX)
        # A phi picks its value by the block that came before, which is only known now.
        for line, (old, new) in enumerate(
            zip([start, *carried], [following, *results], strict=True), first
        ):
            self.lines[line] += (
                f"phi {old.type} [{old.name}, %{before}], [{new.name}, %{self.block}]"
            )
        self.lines.append(f"br {following < stop}, label %{head}, label %{head}.end")
        self.start(f"{head}.end")
        return results
