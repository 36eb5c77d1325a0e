"""`tightflow run`: runs unedited TensorFlow code on tightflow."""

import argparse

from tightflow._src.cli import scripts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scripts.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return scripts.run_as_main(arguments.program, arguments.is_module)[1]
