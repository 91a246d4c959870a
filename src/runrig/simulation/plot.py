"""Draw a replay as SVG: what was held and what waited over time, and who waited how long."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from runrig.model.hardware import CPU_FLAVOR
from runrig.simulation.replay import Outcome, Span
from runrig.simulation.report import Party, Report, amount_of, grouped, on_cards, span_of

_WIDTH, _LEFT, _RIGHT, _TALL, _STEPS, _MOST_BARS = 900, 60, 870, 150, 270, 8
# Okabe and Ito's, which readers with colour blindness can tell apart. The last is for all the rest.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def _unit(seconds: float) -> tuple[str, int]:
    return next((unit for unit in _UNITS if seconds >= 2 * unit[1]), _UNITS[-1])


def roughly(seconds: float) -> str:
    name, length = _unit(seconds)
    return f"{seconds / length:.1f}".removesuffix(".0") + name[0]


def _ticks(most: float) -> list[float]:
    """Round numbers from zero, of which the last is at least `most`."""
    power = 10 ** math.floor(math.log10(most / 5))
    step = next(each * power for each in (1, 2, 5, 10) if most / (each * power) <= 6)
    return [number * step for number in range(math.ceil(most / step) + 1)]


def _text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in words)
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(printable)}</text>'


def _title(x: float, y: float, words: str) -> str:
    return _text(x, y, words, more='font-weight="bold" font-size="14"')


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def _short(name: str) -> str:
    return name if len(name) <= 14 else name[:13] + "…"


def _means(outcomes: Iterable[Outcome], spans: Callable[[Outcome], list[Span]], whole: Span) -> list[float]:
    """The mean amount in each step of time."""
    means, step = [0.0] * _STEPS, (whole[1] - whole[0]) / _STEPS
    for outcome in outcomes:
        amount = amount_of(outcome)
        for start, end in spans(outcome):
            first, last = (start - whole[0]) / step, (end - whole[0]) / step
            for place in range(int(first), min(_STEPS, math.ceil(last))):
                means[place] += amount * (min(last, place + 1) - max(first, place))
    return means


def _stack(top: int, title: str, layers: Sequence[list[float]], seconds: float, total: int) -> Iterator[str]:
    ticks = _ticks(max(1, total, *map(sum, zip(*layers, strict=True))))
    base, width = top + _TALL, _RIGHT - _LEFT

    def y(amount: float) -> float:
        return base - _TALL * amount / ticks[-1]

    yield _title(_LEFT, top - 12, title)
    for tick in ticks:
        yield _box(_LEFT, y(tick), width, 1, "#e3e3e3") + _text(_LEFT - 8, y(tick) + 4, f"{tick:g}", "end")
    for count in range(len(layers), 0, -1):
        heights = map(sum, zip(*layers[:count], strict=True))
        steps = "".join(f"V{y(height):.1f}h{width / _STEPS:g}" for height in heights)
        yield f'<path d="M{_LEFT} {base}{steps}V{base}z" fill="{_COLOURS[count - 1]}"/>'
    if total:
        yield f'<path d="M{_LEFT} {y(total):.1f}H{_RIGHT}" stroke="#222" stroke-dasharray="5 4"/>'
    name, length = _unit(seconds)
    for tick in _ticks(seconds / length):
        if (x := _LEFT + width * tick * length / seconds) <= _RIGHT:
            yield _box(x, base, 1, 4, "#222") + _text(x, base + 17, f"{tick:g}", "middle")
    yield _text(_RIGHT, base + 33, f"{name} since the first arrival", "end")


def _bars(left: int, top: int, whose: str, parties: Sequence[Party]) -> Iterator[str]:
    shown = sorted(parties, key=lambda each: -each.mean_wait)[:_MOST_BARS]
    some = f" (longest {len(shown)} of {len(parties)})" * (len(shown) < len(parties))
    yield _title(left, top, f"Mean wait by {whose}{some}")
    for row, each in enumerate(shown):
        y, length = top + 12 + 22 * row, 220 * each.mean_wait / (shown[0].mean_wait or 1)
        yield _text(left + 100, y + 12, _short(each.name), "end") + _box(
            left + 108, y, length + 1, 16, "#555"
        )
        yield _text(left + 115 + length, y + 12, roughly(each.mean_wait))


def plot(outcomes: Iterable[Outcome], report: Report) -> str:
    """It shows cards of all flavors together, or cores if no job had cards. Some job must have run."""
    done = [each for each in outcomes if not each.why]
    (start, end), carded = span_of(done), list(filter(on_cards, done))
    whole, unit = (start, max(end, start + 1)), "Cards" if carded else "Cores"
    total = sum(each.total for each in report.flavors if (each.flavor != CPU_FLAVOR) == bool(carded))
    projects = list(grouped(carded or done, lambda each: each.job.project).items())
    projects.sort(key=lambda pair: -sum(amount_of(each) * each.held for each in pair[1]))
    if len(projects) > len(_COLOURS):
        rest = [outcome for _, its in projects[len(_COLOURS) - 1 :] for outcome in its]
        projects[len(_COLOURS) - 1 :] = [("all others", rest)]
    held = [_means(its, lambda each: each.runs, whole) for _, its in projects]
    waiting = [_means(its, lambda each: each.waits, whole) for _, its in projects]
    height = 540 + 22 * min(_MOST_BARS, max(len(report.projects), len(report.users)))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" role="img" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#222">',
        f"<title>A simulated replay of {len(done)} jobs</title>",
        _box(0, 0, _WIDTH, height, "#fff"),
        *(
            _box(_LEFT + 118 * place, 14, 12, 12, _COLOURS[place])
            + _text(_LEFT + 16 + 118 * place, 24, _short(name))
            for place, (name, _) in enumerate(projects)
        ),
        *_stack(70, f"{unit} held, by project, of {total} (simulated)", held, whole[1] - start, total),
        *_stack(295, f"{unit} waited for, by project", waiting, whole[1] - start, 0),
        *_bars(_LEFT, 510, "project", report.projects),
        *_bars(_WIDTH // 2 + 30, 510, "user", report.users),
    ]
    return "\n".join([*parts, "</svg>\n"])
