"""How commands speak."""

from typing import Any


class CommandError(Exception):
    """A mistake in the user's input, reported in one line without a traceback."""


def console(stderr: bool = False) -> Any:
    """A rich console on which text from users and files stays text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
