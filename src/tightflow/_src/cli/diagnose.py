"""`tightflow diagnose`: what a lifetime log says was never released, or released twice."""

import argparse
import json
from typing import Any

from tightflow._src.cli.output import CommandError, print_table
from tightflow._src.diagnostics.lifetime_reader import Entry, LogError, diagnose

_ROWS_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help="a lifetime log of tightflow or of TensorFlow.NET")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _described(entry: Entry) -> dict[str, Any]:
    return entry._asdict() | {"address": hex(entry.address)}


def run(arguments: argparse.Namespace) -> int:
    try:
        with open(arguments.log, "rb") as file:
            found = diagnose(file)
    except (OSError, LogError) as error:
        raise CommandError(f"cannot read {arguments.log}: {getattr(error, 'strerror', error)}") from None
    lists = {"leaks": found.leaks, "double_releases": found.double_releases}
    if arguments.json:
        print(
            json.dumps(
                found._asdict() | {name: [*map(_described, entries)] for name, entries in lists.items()}
            )
        )
        return 0
    print(
        f"{found.events:,} events: {len(found.leaks):,} never released, "
        f"{found.double_release_count:,} released twice or never created."
    )
    for title, entries in zip(("Never released", "Released with no open creation"), lists.values()):
        if entries:
            rows = [map(str, _described(entry).values()) for entry in entries[:_ROWS_SHOWN]]
            shown = f" (the first {_ROWS_SHOWN}; --json lists more)" if len(entries) > _ROWS_SHOWN else ""
            print_table(title + shown, ("line", "kind", "address", "detail"), map(list, rows))
    return 0
