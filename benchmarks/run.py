"""Times tightflow beside the official package, Keras on JAX and PyTorch where installed, and plain C.

    python benchmarks/run.py [WORKLOAD ...] [--rounds N] [--chart FILE]

Each measurement is a fresh process with default settings, and the best batch of all rounds counts. The
libraries' results must agree, so skipped work is not mistaken for speed. The output is a Markdown table.
"""

import argparse
import importlib.util
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from workloads import WORKLOADS

HERE = Path(__file__).parent
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("KERAS_")}


def output_of(*command):
    process = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{process.stderr[-2000:]}")
    return process.stdout


def measure(library, name):
    began = time.perf_counter()
    report = json.loads(output_of(sys.executable, HERE / "workloads.py", library, name).splitlines()[-1])
    return report["seconds"] or time.perf_counter() - began, report["result"]


def build_floor(folder):
    """A function that runs the C program, and gives its time for each workload that it has."""
    library = json.loads(output_of(sys.executable, "-m", "tightflow", "doctor", "--json"))["library"]
    output_of("cc", "-O2", HERE / "floor.c", "-o", program := Path(folder, "floor"), "-ldl")
    return lambda: {
        name: float(best) for name, best in map(str.split, output_of(program, library).splitlines())
    }


def compare(name, libraries, floor, rounds):
    """All take turns, since a shared machine's speed drifts."""
    best = {}
    for _ in range(rounds):
        if floor:
            best["C"] = min(floor()[name], best.get("C", math.inf))
        runs = {lib: measure(lib, name) for lib in libraries if WORKLOADS[name].keras_only or "-" not in lib}
        for library, (seconds, result) in runs.items():
            np.testing.assert_allclose(
                result, runs["tensorflow"][1], 2e-2, 1e-4, err_msg=f"{name} on {library}"
            )
            best[library] = min(seconds, best.get(library, math.inf))
    return best


def shown(seconds):
    if seconds is None:
        return ""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def chart(speedups):
    """Bars of speed-up on a logarithmic axis."""

    def position(ratio):
        return 190 + 150 * math.log10(ratio)

    height, parts = 22 * len(speedups) + 40, []
    for tick in (1, 10, 100, 1000):
        parts.append(f'<path d="M{position(tick)} 5V{height - 28}" stroke="#ccd"/>')
        parts.append(f'<text x="{position(tick)}" y="{height - 12}" text-anchor="middle">{tick}×</text>')
    for row, (name, ratio) in enumerate(speedups.items()):
        left, right = sorted((position(1), position(ratio)))
        parts.append(f'<text x="10" y="{22 * row + 22}">{name}</text>')
        parts.append(
            f'<rect x="{left:.0f}" y="{22 * row + 10}" width="{right - left:.0f}" height="15" fill="#2563eb"/>'
        )
        parts.append(f'<text x="{right + 5:.0f}" y="{22 * row + 22}">{ratio:.3g}×</text>')
    style = "background:#fff;font:13px sans-serif"
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" style="{style}">'
    return f"{opening}{''.join(parts)}</svg>\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=" ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--chart", type=Path, help="write the speed-ups as SVG")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    others = [f"keras-{backend}" for backend in ("jax", "torch") if importlib.util.find_spec(backend)]
    folder = tempfile.TemporaryDirectory()
    floor = build_floor(folder.name)
    in_c, speedups = floor(), {}
    print("| " + " | ".join(["workload", "official", "tightflow", "speed-up", "plain C", *others]) + " |")
    print("|---" + "|--:" * (4 + len(others)) + "|")
    for name in arguments.names or WORKLOADS:
        best = compare(
            name, ["tightflow", "tensorflow", *others], floor if name in in_c else None, arguments.rounds
        )
        speedups[name] = best["tensorflow"] / best["tightflow"]
        cells = [
            shown(best["tensorflow"]),
            shown(best["tightflow"]),
            f"{speedups[name]:.3g}×",
            shown(best.get("C")),
        ]
        print(
            "| " + " | ".join([name, *cells, *(shown(best.get(other)) for other in others)]) + " |",
            flush=True,
        )
    if arguments.chart:
        arguments.chart.write_text(chart(speedups), "utf-8")


if __name__ == "__main__":
    main()
