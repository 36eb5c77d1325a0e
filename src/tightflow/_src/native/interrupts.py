"""The thread that turns Ctrl-C into the cancellation of a long native call."""

import os
import signal
import threading
import time

from tightflow._src.native import _eager

# A call that ends this soon after Ctrl-C is left to finish, so that a training step is not cut in half.
_GRACE_SECONDS = 0.3


def start_watching() -> None:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    _eager.report_interrupts_to(writer)
    threading.Thread(target=_watch, args=(reader,), name="tightflow interrupts", daemon=True).start()


def _watch(reader: int) -> None:
    while os.read(reader, 64):
        call = _eager.waiting_call()
        # A program with a handler of its own may want the call to finish.
        if call and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            time.sleep(_GRACE_SECONDS)
            if _eager.waiting_call() == call:
                _eager.cancel_waiting_call()
