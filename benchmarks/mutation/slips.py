"""Small slips in one line of source: one operator, constant or name is wrong, or a part is lost."""

import ast
import copy

OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
COMPARISONS = {ast.Gt: ast.Lt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq}
FUNCTIONS = {"sum": "mean", "mean": "sum", "max": "min", "zeros": "ones", "zeros_like": "ones_like"}


def _changed(node, **fields):
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def _slips_of(node, names):
    match node:
        case ast.BinOp(left, op, right):
            if type(op) in OPERATORS:
                yield "operator", _changed(node, op=OPERATORS[type(op)]())
            if isinstance(op, ast.Mult):
                yield "lost factor", left
                yield "lost factor", right
            if isinstance(op, ast.Div | ast.Pow):
                yield "lost factor", left
            if isinstance(op, ast.Sub | ast.MatMult):
                yield "order", _changed(node, left=right, right=left)
        case ast.AugAssign(target, op, value):
            yield "operator", _changed(node, op=OPERATORS[type(op)]())
            if isinstance(op, ast.Add):
                yield "= for +=", ast.Assign([target], value, lineno=0)
        case ast.Compare(ops=[op]) if type(op) in COMPARISONS:
            yield "operator", _changed(node, ops=[COMPARISONS[type(op)]()])
        case ast.UnaryOp(ast.USub(), operand):
            yield "sign", operand
        case ast.Attribute(value, "T"):
            yield "transpose", value
        case ast.Attribute(_, name) if name in FUNCTIONS:
            yield "function", _changed(node, attr=FUNCTIONS[name])
        case ast.Call(ast.Name("reversed"), [inner]):
            yield "order", inner
        case ast.Constant(value) if type(value) in (int, float):
            yield "constant", ast.Constant(1 - value if value in (0, 1) else value * 2)
        case ast.Name(name, ast.Load()) if name in names:
            yield from (("variable", ast.Name(other)) for other in names if other != name)


class _Swap(ast.NodeTransformer):
    def __init__(self, position, new):
        self.position, self.new = position, new

    def visit(self, node):
        return (
            self.new if getattr(node, "position", -1) == self.position else self.generic_visit(node)
        )


def slips(line, names):
    """Each kind of slip that fits a line, and the line with it. `names` are its variables."""
    header = line.endswith(":")
    tree = ast.parse(line + " pass" * header)
    for position, node in enumerate(ast.walk(tree)):
        node.position = position
    for node in ast.walk(tree):
        for kind, new in _slips_of(node, names):
            yield (
                kind,
                ast.unparse(_Swap(node.position, new).visit(copy.deepcopy(tree))).split("\n")[0],
            )
