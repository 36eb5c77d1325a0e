"""Running a program in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap


def run_python(source, *args, env=None, cwd=None, timeout=120):
    """Runs `source`, with `tf` and `np` imported, and returns the finished process."""
    program = "import numpy as np\nimport tightflow as tf\n" + textwrap.dedent(source)
    return _run(["-c", program, *args], env, cwd, timeout)


def _run(args, env, cwd, timeout):
    return subprocess.run(
        [sys.executable, *map(str, args)],
        env={key: value for key, value in os.environ.items() if not key.startswith("KERAS_")} | (env or {}),
        cwd=cwd,
        timeout=timeout,
        text=True,
        capture_output=True,
    )


def output_of(source, *args, **options):
    """What a program that must succeed prints."""
    process = run_python(source, *args, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def run_command(*args, env=None, cwd=None, timeout=240):
    """Runs `tightflow ARGS`, and returns the finished process."""
    return _run(["-m", "tightflow", *args], env, cwd, timeout)
