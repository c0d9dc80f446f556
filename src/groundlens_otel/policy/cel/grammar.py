"""Parses an expression into a tree."""

import re
from typing import Any, NamedTuple

from .operators import UInt, checked

_TOKEN = re.compile(
    r"""(?P<space>\s+|//[^\n]*)
    |(?P<text>(?P<prefix>(?i:rb?|br)|(?P<cooked>[bB]?))(?P<quote>\"{3}|'{3}|(?P<short>["']))
        (?P<body>(?:(?(cooked)\\.|(?!))|(?(cooked)(?!\\))(?(short)[^\r\n]|.))*?)(?P=quote))
    |(?P<double>[0-9]*\.[0-9]+(?:[eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)
    |(?P<int>(?:0x[0-9a-fA-F]+|[0-9]+)[uU]?)
    |(?P<name>[A-Za-z_][A-Za-z0-9_]*|`[A-Za-z0-9_./ -]+`)
    |(?P<sign>&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{}])
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None}
_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!=", "<", "<=", ">", ">=", "in"), ("+", "-"), ("*", "/", "%"))
_LEVEL = {sign: level for level, signs in enumerate(_LOOSEST_FIRST) for sign in signs}


class CelSyntaxError(ValueError):
    pass


class Expression(NamedTuple):
    """`value` is a constant, a name, or the signs between a chain's operands, which keep a long sum shallow."""

    kind: str
    value: Any = None
    operands: tuple["Expression", ...] = ()


def parse(source: str) -> Expression:
    parser = _Grammar(source)
    tree = parser.expression()
    parser.expect("")
    return tree


class _Grammar:
    def __init__(self, source: str) -> None:
        self._end = len(source)
        self._tokens = [token for token in _TOKEN.finditer(source) if token.lastgroup != "space"][::-1]

    def expression(self) -> Expression:
        test = self._chain(0)
        if not self._accept("?"):
            return test
        chosen = self._chain(0)
        self.expect(":")
        return Expression("choice", None, (test, chosen, self.expression()))

    def expect(self, text: str) -> None:
        if self._next != text:
            raise self._error(f"unexpected {self._next!r:.20}" if self._next else "it ends too soon")
        del self._tokens[-1:]

    def _chain(self, loosest: int) -> Expression:
        tree = self._unary()
        while (level := _LEVEL.get(self._next, -1)) >= loosest:
            signs, operands = [], [tree]
            while _LEVEL.get(self._next) == level:
                signs.append(self._tokens.pop()[0])
                operands.append(self._chain(level + 1))
            tree = Expression("chain", signs, tuple(operands))
        return tree

    def _unary(self) -> Expression:
        signs = []
        while self._next in ("!", "-"):
            signs.append(self._tokens.pop()[0])
        is_negative = signs[-1:] == ["-"] and self._next_kind == "int" and self._next[-1] not in "uU"
        tree = self._integer(signs.pop()) if is_negative else self._primary()  # the lowest int has no opposite
        while self._next in (".", "["):
            if self._accept("["):
                tree = Expression("index", None, (tree, self.expression()))
                self.expect("]")
            else:
                self.expect(".")
                name = self._name()
                if self._accept("("):
                    tree = Expression("method", name, (tree, *self._items(")")))
                else:
                    tree = Expression("field", name, (tree,))
        if tree.kind in ("name", "field") and self._accept("{"):
            tree = Expression("message", None, self._items("}")[1::2])
        return Expression("unary", signs[::-1], (tree,)) if signs else tree

    def _primary(self) -> Expression:
        if self._accept("("):
            tree = self.expression()
            self.expect(")")
            return tree
        if self._accept("["):
            return Expression("list", None, self._items("]"))
        if self._accept("{"):
            return Expression("map", None, self._items("}"))
        if self._next in _CONSTANTS:
            return Expression("constant", _CONSTANTS[self._tokens.pop()[0]])
        if self._next_kind == "int":
            return self._integer("")
        if self._next_kind == "double":
            return Expression("constant", float(self._tokens.pop()[0]))
        if self._next_kind == "text":
            return Expression("constant", self._text())
        self._accept(".")
        name = self._name()
        return Expression("function", name, self._items(")")) if self._accept("(") else Expression("name", name)

    def _items(self, closer: str) -> tuple[Expression, ...]:
        """A map's keys and values take turns."""
        items: list[Expression] = []
        if self._accept(","):
            self.expect(closer)
            return ()
        while not self._accept(closer):
            items.append(self.expression())
            if closer == "}":
                self.expect(":")
                items.append(self.expression())
            if self._next != closer:
                self.expect(",")
        return tuple(items)

    def _name(self) -> str:
        if self._next_kind != "name":
            self.expect("a name")
        return self._tokens.pop()[0].strip("`")

    def _integer(self, sign: str) -> Expression:
        digits = self._next.rstrip("uU")
        try:
            value = checked(int(sign + digits, 16 if "x" in digits else 10), int if digits == self._next else UInt)
        except OverflowError:
            raise self._error("a number is out of range") from None
        self._tokens.pop()
        return Expression("constant", value)

    def _text(self) -> str | bytes:
        token = self._tokens[-1]
        is_bytes = "b" in token["prefix"].lower()
        text = token["body"].encode().decode("latin-1") if is_bytes else token["body"]
        try:
            text = text if token["cooked"] is None else _ESCAPE.sub(_unescaped, text)
            value = text.encode("latin-1") if is_bytes else text
        except (KeyError, ValueError, OverflowError):
            raise self._error("a string has an unknown escape; write r before its quote to keep backslashes") from None
        self._tokens.pop()
        return value

    @property
    def _next(self) -> str:
        return self._tokens[-1][0] if self._tokens else ""

    @property
    def _next_kind(self) -> str | None:
        return self._tokens[-1].lastgroup if self._tokens else None

    def _accept(self, text: str) -> bool:
        return self._next == text and bool(self._tokens.pop())

    def _error(self, cause: str) -> CelSyntaxError:
        return CelSyntaxError(f"{cause} at character {(self._tokens[-1].start() if self._tokens else self._end) + 1}")


def _unescaped(escape: re.Match[str]) -> str:
    octal, *hexadecimal, letter = escape.groups()
    if letter is not None:
        return _ESCAPED[letter]
    return chr(int(octal, 8) if octal else int("".join(filter(None, hexadecimal)), 16))
