"""Progress bars, on standard error. Unless told, they show only on a terminal or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    MofNCompleteColumn,
    Progress,
    TimeRemainingColumn,
    TransferSpeedColumn,
)


@contextmanager
def counting(
    title: str, total: int, shown: bool | None, in_bytes: bool = False
) -> Iterator[Callable[[int], None]]:
    """A function that moves the bar on."""
    console = Console(stderr=True)
    if not total or not (console.is_terminal or console.is_jupyter if shown is None else shown):
        yield lambda _: None
        return
    amounts = [DownloadColumn(), TransferSpeedColumn()] if in_bytes else [MofNCompleteColumn()]
    with Progress(
        title, BarColumn(), *amounts, TimeRemainingColumn(), console=console, redirect_stdout=False
    ) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))
