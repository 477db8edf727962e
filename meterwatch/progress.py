"""Progress bars and notes. Both go to stderr, so that stdout holds results alone."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")

# Markup is off because notes quote users' text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and yield the function that advances it."""
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bars:
        task = bars.add_task(title, total=total)
        yield lambda amount: bars.advance(task, amount)


def track(items: Iterable[Item], title: str, total: int | None) -> Iterator[Item]:
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance(1)
