"""`tightflow run --workers N`: copies of a program that form a cluster on this machine."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time

from tightflow._src.cli.output import CommandError

_MOST_WORKERS = 64
_HOST = "127.0.0.1"
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 3  # To end by themselves, and again to end after SIGTERM.

Worker = subprocess.Popen[bytes]


def _free_addresses(count: int) -> list[str]:
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.socket()) for _ in range(count)]
        for reserved in sockets:
            reserved.bind((_HOST, 0))
        return [f"{_HOST}:{reserved.getsockname()[1]}" for reserved in sockets]


def _start(command: list[str], addresses: list[str], index: int) -> Worker:
    settings = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
    # gRPC would send even loopback traffic through a configured web proxy.
    environment = os.environ | {"TF_CONFIG": json.dumps(settings), "no_grpc_proxy": _HOST}
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL if index else None)


def _first_failure(workers: list[Worker], signals: list[int]) -> int:
    """Waits until all have succeeded, one has failed or a signal has come, and gives the exit code."""
    while not signals:
        codes = [worker.poll() for worker in workers]
        # A worker that was killed is the cause; others that fail in the same instant only follow it.
        failed = sorted((code > 0, index, code) for index, code in enumerate(codes) if code)
        if failed:
            _, index, code = failed[0]
            how = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
            print(f"tightflow run: worker {index} {how}; ending the others", file=sys.stderr, flush=True)
            return code if code > 0 else 128 - code
        if None not in codes:
            return 0
        time.sleep(_POLL_SECONDS)
    return 128 + signals[0]


def _end(workers: list[Worker]) -> None:
    for insist in (subprocess.Popen.terminate, subprocess.Popen.kill):
        deadline = time.monotonic() + _GRACE_SECONDS
        for worker in workers:
            try:
                worker.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                insist(worker)
    for worker in workers:
        worker.wait()


def run(count: int, program: list[str], is_module: bool) -> int:
    """Gives 0 if all workers succeed, else the first failure's exit code, or 128 plus a signal's number."""
    if not 1 <= count <= _MOST_WORKERS:
        raise CommandError(f"--workers must be from 1 to {_MOST_WORKERS}, got {count}")
    if not is_module and not os.path.exists(program[0]):
        raise CommandError(f"can't open file {program[0]!r}: no such file")
    command = [sys.executable, "-m", "tightflow", "run", *["-m"] * is_module, *program]
    addresses = _free_addresses(count)
    workers: list[Worker] = []
    signals: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, _: signals.append(received))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        for index in range(count):
            workers.append(_start(command, addresses, index))
        return _first_failure(workers, signals)
    finally:
        _end(workers)
        for number, handler in handlers.items():
            signal.signal(number, handler)
