"""Seeded damage to sound samples, and what any reader must do with the result.

FUZZ_TIMES multiplies the rounds, and FUZZ_SEED changes them.
"""

import operator
import os
import random
import re
import signal
import traceback
from contextlib import contextmanager
from itertools import takewhile

from runrig.archive import ArchiveError
from runrig.model.errors import RunrigError

TIMES, SEED = float(os.environ.get("FUZZ_TIMES", "1")), os.environ.get("FUZZ_SEED", "0")
LONGEST_LINE, STUCK_SECONDS = 600, 10

_WORDS = [
    *("", "-1", "0", "2147483648", "1e999", "NaN", "inf", "N/A", "null", "true", "9" * 400, "9" * 5000),
    *("x" * 5000, "(" * 2000, "²", "٣", "İ", "\0", "\n", "\r", "\t", '"', ",", "/", "..", "~", "*", "%"),
]
YAML = [
    *("[]", "{}", "[[a]]", "{a: b}", "{[a]: b}", "{{a: b}: c}", "{1: 2}", "{~: ~}", "&r [*r]", "&s {a: *s}"),
    *(
        "{<<: a}",
        "{<<: {a: b}}",
        "&m {<<: *m}",
        "<<",
        "=",
        "2001-01-01",
        "2001-99-99",
        "0x_",
        "0o9",
        "._",
        ".nan",
    ),
    *(
        '"\\ud800"',
        '"\\0"',
        '"\\U99999999"',
        "~nobody-here/a",
        "x" * 5000,
        "!x a",
        "!x {a: b}",
        "!x [a]",
        "!!binary AAAA",
    ),
    *(
        "!!set {a}",
        "!!omap [a: b, a: c]",
        "!!pairs [a: b]",
        "!!bool a",
        "!!int ''",
        "!!float ''",
        "!!timestamp a",
    ),
    *("!!str [a]", "!!int [a]", "!!map a", "9999-12-31 23:59:59.9999999"),
]
_NUMBERS = [
    b"\0",
    b"\1",
    b"\x08",
    b"\x0c",
    b"\x0e",
    b"\x80",
    b"\xff",
    bytes(4),
    b"\xff" * 4,
    b"\xff\xff\xff\x7f",
]


def of_text(sample, dice, more=()):
    """One or two changes to a value, a word, a line or the end."""
    text = sample.decode(errors="surrogateescape")
    for _ in range(dice.choice((1, 1, 2))):
        junk = dice.choice(more if more and dice.random() < 0.6 else _WORDS)
        pattern = dice.choice(
            [r"(?<=: )[^\n,{}\[]+|(?<=>)[^<\s][^<]*"] * 3 + [r"[\w.-]+", r"\d+", r"(?s).", r".*\n"]
        )
        start, end = dice.choice([each.span() for each in re.finditer(pattern, text)] or [(0, len(text))])
        [rest] = dice.choices(
            [junk + text[end:], text[end:], text[start:end] + text[start:], ""], (12, 1, 1, 1)
        )
        text = text[:start] + rest
    return text.encode(errors="surrogateescape")


def of_yaml(sample, dice):
    return of_text(sample, dice, YAML)


def of_bytes(sample, dice, within=None):
    """Up to three fields are overwritten, and now and then the end is lost."""
    data = bytearray(sample)
    for _ in range(dice.randint(1, 3)):
        at, new = dice.randrange(within or len(data)), dice.choice([*_NUMBERS, dice.randbytes(1)])
        data[at : at + len(new)] = new
    return bytes(data[: dice.randrange(len(data))] if dice.random() < 0.05 else data)


class Stuck(BaseException):
    pass


@contextmanager
def _watched():
    """By the process's own time, which a loaded machine does not stretch."""

    def stop(*_):
        raise Stuck(f"over {STUCK_SECONDS} s")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, STUCK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def fault_of(read, data):
    """None for a result, or for a short refusal that can be printed."""
    try:
        with _watched():
            read(data)
    except (RunrigError, ArchiveError) as error:
        longest = max(str(error).splitlines(), key=len)
        if len(longest) > LONGEST_LINE:
            return "a long refusal: " + _brief(longest)[-160:]
    except (Exception, Stuck) as error:
        ours = [each for each in traceback.extract_tb(error.__traceback__) if "/runrig/" in each.filename]
        return f"{type(error).__name__} in {[each.name for each in ours[-2:]]}: {_brief(str(error))[:60]}"
    return None


def _brief(text):
    return re.sub(r"(.)\1{9,}", r"\1...", text)


def _in_common(one, other):
    return sum(1 for _ in takewhile(bool, map(operator.eq, one, other)))


def _change(sample, data):
    start = _in_common(sample, data)
    end = len(data) - _in_common(sample[::-1], data[::-1])
    return f"at {start}: " + _brief(data[max(start - 20, 0) : max(start, end) + 5].decode("latin-1"))[:150]


def survives(read, samples, rounds, damage=of_text):
    dice, faults = random.Random(SEED), {}
    for sample in samples:
        read(sample)
    for _ in range(int(rounds * TIMES)):
        data = damage(sample := dice.choice(samples), dice)
        if fault := fault_of(read, data):
            faults.setdefault(re.sub(r"\d+", "N", fault), _change(sample, data))
    assert not faults, "\n".join(f"{fault} <- {change!a}" for fault, change in faults.items())
