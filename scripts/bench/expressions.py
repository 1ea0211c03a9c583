"""A config's expressions, for the peers: numbers, names, arithmetic and calls.

An expression becomes nested closures, which torch.compile and JAX trace like any other code.
"""

import ast
import operator
from collections.abc import Callable
from typing import Any

# Takes the values and the functions by name.
Expression = Callable[[dict[str, Any]], Any]

OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def parse(text: object) -> ast.expr:
    return ast.parse(str(text).replace("^", "**"), mode="eval").body


def closure(node: ast.expr) -> Expression:
    match node:
        case ast.Constant(value):
            return lambda names: value
        case ast.Name(name):
            return lambda names: names[name]
        case ast.UnaryOp(ast.USub(), operand):
            negated = closure(operand)
            return lambda names: -negated(names)
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            combine, first, second = OPERATORS[type(op)], closure(left), closure(right)
            return lambda names: combine(first(names), second(names))
        case ast.Call(ast.Name(function), operands, []):
            arguments = [closure(operand) for operand in operands]
            return lambda names: names[function](*[argument(names) for argument in arguments])
    raise NotImplementedError(f"the peers cannot compute {ast.unparse(node)}")


def expression(text: object) -> Expression:
    return closure(parse(text))


def names_in(text: object) -> set[str]:
    return {node.id for node in ast.walk(parse(text)) if isinstance(node, ast.Name)}
