"""Reading a function's source, from its file or its notebook cell."""

import ast
import inspect
from typing import Any


def definition(function: Any) -> tuple[ast.FunctionDef, list[str]] | None:
    """The syntax tree of a function or a lambda, and the lines of its file."""
    try:
        code, (lines, start) = function.__code__, inspect.findsource(function)
        try:
            tree = ast.parse("".join(lines))
        except SyntaxError:  # The file holds more than Python, as a page of a manual does.
            opening = "if True:\n" if lines[start][0].isspace() else "\n"
            block = opening + "".join(inspect.getblock(lines[start:]))
            tree = ast.increment_lineno(ast.parse(block), start - 1)
    except AttributeError, OSError, SyntaxError:
        return None
    ends = {(line, column) for _, line, _, column in code.co_positions()}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *[x.lineno for x in node.decorator_list]]) == code.co_firstlineno:
                return node, lines
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            end = node.body.end_lineno, node.body.end_col_offset  # Lambdas may share a line.
            if node.lineno == code.co_firstlineno and end in ends:
                body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
                return ast.copy_location(ast.FunctionDef("function", node.args, body), node), lines
    return None
