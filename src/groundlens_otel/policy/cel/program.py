"""Turns an expression's tree into a Python function."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from .grammar import CelSyntaxError, Expression, parse
from .operators import BINARY, UNARY, BoolKey, UInt, as_key, index, truth
from .standard import FUNCTIONS, TYPES

Scope = dict[str, Any]
Evaluate = Callable[[Scope], Any]

_TYPE_NAMES = {kind.name: kind for kind in TYPES.values()}
_MACROS = {"all": (3,), "exists": (3,), "exists_one": (3,), "existsOne": (3,), "filter": (3,), "map": (3, 4)}


class Program:
    """Raises CelSyntaxError. `evaluate` takes the variables, and raises whatever error the expression gives."""

    def __init__(self, source: str) -> None:
        self.variables: dict[str, set[str | None]] = {}  # the fields that are read of each; None for the whole
        self.functions: set[str] = set()
        self.loop_variables: set[str] = set()
        try:
            self.evaluate = self._compile(parse(source), frozenset())
        except RecursionError:
            raise CelSyntaxError("it is nested too deeply") from None

    def _compile(self, tree: Expression, bound: frozenset[str], field: str | None = None) -> Evaluate:
        """`bound` holds the loop variables in scope, and `field` is the one that the parent reads."""
        kind, value, operands = tree
        if (path := _dotted(tree)) in _TYPE_NAMES and path not in bound:
            kind, value = "constant", _TYPE_NAMES[path]
        if kind == "constant":
            return lambda scope: value
        if kind == "name":
            if value not in bound:
                self.variables.setdefault(value, set()).add(field)
            return itemgetter(value)
        if kind == "field":
            owner = self._compile(operands[0], bound, value)
            return lambda scope: owner(scope)[value]
        if (kind, value, len(operands)) == ("function", "has", 1):
            if operands[0].kind != "field":
                raise CelSyntaxError("has() takes a field, as in has(args.amount)")
            name = operands[0].value
            owner = self._compile(operands[0].operands[0], bound, name)
            return lambda scope: dict.__contains__(owner(scope), name)
        if kind == "method" and len(operands) in _MACROS.get(value, ()):
            source, variable, *steps = operands
            if variable.kind != "name":
                raise CelSyntaxError(f"{value}() takes a name first, as in {value}(each, ...)")
            self.loop_variables.add(variable.value)
            inner = [self._compile(step, bound | {variable.value}) for step in steps]
            return _loop(value, self._compile(source, bound), variable.value, inner)
        if kind in ("function", "method"):
            self.functions.add(value)
        if kind == "index" and type(key := operands[1].value) is str and operands[1].kind == "constant":
            return self._compile(Expression("field", key, operands[:1]), bound)
        return _combine(kind, value, [self._compile(operand, bound) for operand in operands])


def _dotted(tree: Expression, most: int = 3) -> str:
    if tree.kind == "field" and most > 1:
        return f"{_dotted(tree.operands[0], most - 1)}.{tree.value}"
    return tree.value if tree.kind == "name" else ""


def _combine(kind: str, value: Any, parts: Sequence[Evaluate]) -> Evaluate:
    if kind in ("function", "method"):
        return lambda scope: FUNCTIONS[value](*[part(scope) for part in parts])
    if kind == "list":
        return lambda scope: [part(scope) for part in parts]
    if kind == "map":
        return lambda scope: _map([part(scope) for part in parts])
    if kind == "choice":
        return lambda scope: parts[1 if truth(parts[0](scope)) else 2](scope)
    if kind == "index":
        return lambda scope: index(parts[0](scope), parts[1](scope))
    if kind == "unary":
        return lambda scope: _signed(value, parts[0](scope))
    if kind == "chain":
        return _chain(value, parts)
    return _no_messages


def _chain(signs: Sequence[str], parts: Sequence[Evaluate]) -> Evaluate:
    if signs[0] in ("||", "&&"):
        decisive = signs[0] == "||"
        return lambda scope: _either(decisive, parts, (scope,))
    if len(signs) == 1:
        apply, (left, right) = BINARY[signs[0]], parts
        return lambda scope: apply(left(scope), right(scope))

    def evaluate(scope: Scope) -> Any:
        result = parts[0](scope)
        for sign, part in zip(signs, parts[1:], strict=True):
            result = BINARY[sign](result, part(scope))
        return result

    return evaluate


def _either(decisive: bool, tests: Sequence[Evaluate], scopes: Iterable[Scope]) -> bool:
    """`||` and `exists`, or `&&` and `all`. One decisive value outweighs any error, before or after it."""
    failure = None
    for scope in scopes:
        for test in tests:
            try:
                value: object = test(scope)
                if value is decisive:
                    return decisive
                if type(value) is not bool:
                    raise TypeError
            except Exception as error:
                failure = failure or error
    if failure is not None:
        raise failure
    return not decisive


def _loop(macro: str, source: Evaluate, variable: str, steps: Sequence[Evaluate]) -> Evaluate:
    def scopes(outer: Scope) -> Iterator[Scope]:
        items, scope = source(outer), dict(outer)
        if type(items) is dict:
            items = [key.value if type(key) is BoolKey else key for key in items]
        elif type(items) is not list:
            raise TypeError
        for scope[variable] in items:
            yield scope

    test, result = steps[0], itemgetter(variable) if macro == "filter" else steps[-1]
    if macro in ("all", "exists"):
        return lambda outer: _either(macro == "exists", steps, scopes(outer))
    if macro == "map" and len(steps) == 1:
        return lambda outer: [*map(result, scopes(outer))]
    if macro in ("map", "filter"):
        return lambda outer: [result(scope) for scope in scopes(outer) if truth(test(scope))]
    return lambda outer: sum(truth(test(scope)) for scope in scopes(outer)) == 1


def _map(items: Sequence[Any]) -> dict[Any, Any]:
    if any(type(key) not in (str, int, UInt, bool) for key in items[::2]):
        raise TypeError
    built = dict(zip(map(as_key, items[::2]), items[1::2], strict=True))
    if 2 * len(built) < len(items):
        raise ValueError("a key is repeated")
    return built


def _signed(signs: Sequence[str], value: Any) -> Any:
    for sign in signs:
        value = UNARY[sign](value)
    return value


def _no_messages(scope: Scope) -> Any:
    raise TypeError("no protocol buffer types are defined")
