"""`tightflow run`: runs unedited TensorFlow code on tightflow."""

import argparse

from tightflow._src.cli import scripts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="run N copies as a cluster on this machine; each listens on all addresses, unauthenticated",
    )
    scripts.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.workers is None:
        return scripts.run_as_main(arguments.program, arguments.is_module)[1]
    from tightflow._src.cli import local_cluster

    return local_cluster.run(arguments.workers, arguments.program, arguments.is_module)
