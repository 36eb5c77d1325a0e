"""How commands speak."""

from collections.abc import Iterable, Sequence
from typing import Any


class CommandError(Exception):
    """A mistake in the user's input, reported in one line without a traceback."""


def console(stderr: bool = False) -> Any:
    """A rich console on which text from users and files stays text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.table import Column, Table

    columns = [Column(heading, overflow="fold") for heading in headings]
    table = Table(*columns, title=printable(title), title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(printable, row))
    screen = console()
    if not screen.is_terminal:
        screen.width = 10_000  # In a pipe, whole lines can be searched.
    screen.print(table)


def printable(text: str) -> str:
    """Text from a file, with any control characters spelled out so that a terminal does not obey them."""
    return text if text.isprintable() else text.encode("unicode_escape").decode()
