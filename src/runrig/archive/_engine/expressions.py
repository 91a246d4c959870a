"""The language of `Image.expression`, parsed by precedence. It is never handed to Python."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from runrig.archive._engine import pixelwise
from runrig.archive._engine.elements import Raster, combine, constant, operate, pick, renamed
from runrig.archive._errors import InvalidError, choices

MAX_DEPTH = 100
_TOKEN = re.compile(
    r"""(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|'[^']*'|"[^"]*"|\*\*|[<>=!]=|&&|\|\||<<|>>|\S"""
)
_LEVELS = [
    {"||": "Or"},
    {"&&": "And"},
    {"|": "bitwiseOr"},
    {"^": "bitwiseXor"},
    {"&": "bitwiseAnd"},
    {"==": "eq", "!=": "neq"},
    {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"},
    {"<<": "leftShift", ">>": "rightShift"},
    {"+": "add", "-": "subtract"},
    {"*": "multiply", "/": "divide", "%": "mod"},
]
_BINARY = {sign: (level, name) for level, signs in enumerate(_LEVELS, 1) for sign, name in signs.items()}
_UNARY = len(_LEVELS) + 1
_PAIRS = {name for _, name in _BINARY.values()} | {"min", "max", "pow", "hypot"}
_CASTS = {"float": "float32", "double": "float64", "int": "int32"}


class Tokens:
    """A text that is read from left to right. The empty token is its end."""

    def __init__(self, text: str, pattern: re.Pattern[str]) -> None:
        self.text, self.tokens = text, ["", *reversed(pattern.findall(text))]
        self._depth = 0

    def fail(self, cause: str) -> InvalidError:
        return InvalidError(f"In the expression {self.text[:100]!r}: {cause[:400]}.")

    def next(self) -> str:
        if not self.tokens[-1]:
            raise self.fail("it ends too soon")
        return str(self.tokens.pop())

    def take(self, *spellings: str) -> bool:
        found = self.tokens[-1] in spellings
        if found:
            self.tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.fail(f"expected {token or 'the end'}, but found {self.tokens[-1] or 'the end'}")

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self.fail(f"it nests more than {MAX_DEPTH} deep")
        yield
        self._depth -= 1


class _Parser(Tokens):
    def __init__(self, text: str, image: Raster, variables: Mapping[str, Raster]) -> None:
        super().__init__(text, _TOKEN)
        self.image, self.variables = image, variables

    def parse(self, lowest: int = 0) -> Raster:
        with self.deeper():
            left = self.operand()
            while (sign := self.tokens[-1]) in _BINARY and _BINARY[sign][0] >= lowest:
                level, name = _BINARY[self.tokens.pop()]
                left = operate(name, left, self.parse(level + 1))
            if not lowest and self.take("?"):
                yes = self.parse()
                self.expect(":")
                left = combine(pixelwise.choose, left, yes, self.parse())
            return left

    def operand(self) -> Raster:
        if self.take("-"):
            return operate("multiply", self.parse(_UNARY), constant(-1))
        if self.take("+"):
            return self.parse(_UNARY)
        if self.take("!"):
            return operate("Not", self.parse(_UNARY))
        value = self.atom()
        while self.tokens[-1] in (".", "["):
            value = self.band(value, "]" if self.tokens.pop() == "[" else None)
        return operate("pow", value, self.parse(_UNARY)) if self.take("**") else value

    def band(self, image: Raster, closer: str | None) -> Raster:
        token = self.next()
        if closer:
            self.expect(closer)
        names = pick(list(image.bands), [int(token) if token.isdecimal() else token.strip("'\"")])
        return image.with_bands({name: image.bands[name] for name in names})

    def atom(self) -> Raster:
        token = self.next()
        if token == "(":
            value = self.parse()
            self.expect(")")
            return value
        if re.match(r"\.?\d", token):
            return constant(int(token) if token.isdecimal() else float(token))
        if self.take("("):
            return self.call(token)
        if token == "Math" and self.take("."):
            constants = {"PI": 3.141592653589793, "E": 2.718281828459045}
            return constant(constants[self.tokens.pop()]) if self.tokens[-1] in constants else self.atom()
        if token not in self.variables:
            raise self.fail(f"{token} is not a variable; {choices(token, self.variables)}")
        return self.variables[token]

    def call(self, name: str) -> Raster:
        if name == "b":
            return self.image if self.take(")") else self.band(self.image, ")")
        arguments = [self.parse()]
        while self.take(","):
            arguments.append(self.parse())
        self.expect(")")
        if name in _CASTS and len(arguments) == 1:
            return arguments[0].each(pixelwise.cast, dtype=_CASTS[name])
        if name == "clamp" and len(arguments) == 3:
            return operate("min", operate("max", *arguments[:2]), arguments[2])
        if name not in pixelwise.OPERATIONS or len(arguments) != 1 + (name in _PAIRS):
            raise self.fail(f"there is no function {name} of {len(arguments)} argument(s)")
        return operate(name, *arguments)


def evaluate(text: str, image: Raster, variables: Mapping[str, Raster]) -> Raster:
    parser, name = _Parser(text, image, variables), None
    if parser.tokens[-2:-1] == ["="]:
        name, _ = parser.tokens.pop(), parser.tokens.pop()
    result = parser.parse()
    parser.expect("")
    return Raster(renamed(result.layers, [name]) if name else result.bands, result.shape)
