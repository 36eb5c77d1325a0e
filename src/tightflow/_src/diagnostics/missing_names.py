"""Finds the TensorFlow names that some source code uses and tightflow lacks. The code is never run."""

import ast
import functools
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tightflow

_ROOTS = ("tensorflow", "tightflow")


class Use(NamedTuple):
    file: str
    line: int
    name: str
    cell: int | None = None  # In a notebook; `line` then counts within the cell.


@functools.cache
def _missing_part(path: tuple[str, ...]) -> str | None:
    """The name up to its first part that is missing. What lies beyond a module or a class is not judged."""
    found: Any = tightflow
    for length, part in enumerate(path, 1):
        if not (inspect.ismodule(found) or inspect.isclass(found)):
            break
        if not hasattr(found, part):
            return ".".join(("tf", *path[:length]))
        found = getattr(found, part)
    return None


def _dotted(node: ast.expr) -> list[str]:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return [node.id, *reversed(parts)] if isinstance(node, ast.Name) else []


def _paths(tree: ast.AST, aliases: dict[str, tuple[str, ...]]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each use, as its line and its path under `tf`. `aliases` gathers the local names of such paths."""
    nodes = list(ast.walk(tree))
    for node in nodes:
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            module = getattr(node, "module", None)
            root, *path = (f"{module}.{alias.name}" if module else alias.name).removesuffix(".*").split(".")
            if root in _ROOTS and not getattr(node, "level", 0):
                aliases[alias.asname or (alias.name if module else root)] = (
                    tuple(path) if alias.asname or module else ()
                )
                yield alias.lineno, tuple(path)
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            if (parts := _dotted(node.value)) and parts[0] in aliases:
                aliases.setdefault(node.targets[0].id, (*aliases[parts[0]], *parts[1:]))
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            if (parts := _dotted(node)) and parts[0] in aliases:
                yield node.lineno, (*aliases[parts[0]], *parts[1:])


def _pieces(path: Path) -> Iterator[tuple[int | None, str | bytes]]:
    if path.suffix != ".ipynb":
        yield None, path.read_bytes()
        return
    for number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1):
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and not source.startswith(("%%bash", "%%sh", "%%writefile", "%%html")):
            yield number, re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", source)


def missing_in(path: Path) -> list[Use]:
    """The missing names in a Python file or a notebook, in order."""
    aliases: dict[str, tuple[str, ...]] = {}
    uses = {
        Use(str(path), line, name, cell)
        for cell, source in _pieces(path)
        for line, used in _paths(ast.parse(source, path), aliases)
        if (name := _missing_part(used)) is not None
    }
    return sorted(uses, key=lambda use: (use.cell or 0, use.line, use.name))
