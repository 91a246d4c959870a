"""A filter written as text, such as `CLOUD_COVER < 20 && !(MGRS_TILE == "33TWK")`."""

import re
from typing import Any

from runrig.archive._engine import conditions
from runrig.archive._engine.conditions import Condition
from runrig.archive._engine.expressions import Tokens

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(rf"""{_NUMBER}(?![\w:])|[\w:.]+|'[^']*'|"[^"]*"|[<>=!]=|&&|\|\||\S""")
_RELATIONS = {"==": "eq", "!=": "eq", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_WORDS = {"true": True, "false": False, "null": None}


class _Parser(Tokens):
    def either(self) -> Condition:
        options = [self.both()]
        while self.take("||", "or", "OR"):
            options.append(self.both())
        return conditions.some(options) if options[1:] else options[0]

    def both(self) -> Condition:
        parts = [self.single()]
        while self.take("&&", "and", "AND"):
            parts.append(self.single())
        return conditions.every(parts)

    def single(self) -> Condition:
        with self.deeper():
            if self.take("!", "not", "NOT"):
                return conditions.negation(self.single())
            if self.take("("):
                inner = self.either()
                self.expect(")")
                return inner
        (left, left_value), sign = self.operand(), self.next()
        if sign not in _RELATIONS:
            raise self.fail(f"expected one of {' '.join(_RELATIONS)}, but found {sign}")
        right, right_value = self.operand()
        if left is None and right is None:
            raise self.fail("a comparison needs a property's name, without quotes")
        made = conditions.comparison(_RELATIONS[sign], left, right_value, right, left_value)
        return conditions.negation(made) if sign == "!=" else made

    def operand(self) -> tuple[str | None, Any]:
        """A property's name, or else a value."""
        token = self.next()
        if re.fullmatch(_NUMBER, token):
            return None, int(token) if token.lstrip("+-").isdecimal() else float(token)
        if token[0] in "'\"" and token[1:]:
            return None, token[1:-1]
        if not re.match(r"\w", token):
            raise self.fail(f"expected a property or a value, but found {token}")
        return (None, _WORDS[token]) if token in _WORDS else (token, None)


def parse(text: str) -> Condition:
    parser = _Parser(text, _TOKEN)
    condition = parser.either()
    parser.expect("")
    return condition
