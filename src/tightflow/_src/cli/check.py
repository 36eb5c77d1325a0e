"""`tightflow check`: the `tf.` names that some code uses and tightflow lacks."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tightflow._src.cli.output import CommandError, printable
from tightflow._src.diagnostics.missing_names import missing_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="Python files, notebooks, or folders of them"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _sources(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise CommandError(f"{path} does not exist")
    if not path.is_dir():
        yield path
    for folder, inner, names in os.walk(path):
        # Hidden folders and virtual environments hold other people's code.
        inner[:] = sorted(
            name for name in inner if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, name) for name in sorted(names) if name.endswith((".py", ".ipynb")))


def run(arguments: argparse.Namespace) -> int:
    """The exit code is 1 if a name is missing, and 2 if a file could not be read."""
    files, missing, unread = [file for path in arguments.paths for file in _sources(path)], [], []
    for file in files:
        try:
            missing += missing_in(file)
        except (
            OSError,
            SyntaxError,
            ValueError,
            LookupError,
            TypeError,
            RecursionError,
            MemoryError,
        ) as error:
            unread.append(str(file))
            print(printable(f"{file}: not checked: {type(error).__name__}: {error}"), file=sys.stderr)
    if arguments.json:
        print(
            json.dumps({"missing": [use._asdict() for use in missing], "unread": unread, "files": len(files)})
        )
    else:
        for use in missing:
            print(printable(f"{use.file}:{f'cell {use.cell}:' if use.cell else ''}{use.line}: {use.name}"))
        print(f"{len({use.name for use in missing})} missing names in {len(files) - len(unread)} files.")
    return 2 if unread else 1 if missing else 0
