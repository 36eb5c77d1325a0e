# Letting Ctrl-C cancel the main thread's native call. The watching thread is in `interrupts.py`.

cdef extern from "interrupt.h" nogil:
    int interrupt_descriptor
    void chain_interrupt_handler()

cdef tuple BLOCKING_OPS = ("Collective", "IteratorGetNext", "QueueDequeue", "QueueEnqueue", "ReduceDataset")
cdef void* cancellation = NULL
cdef Py_ssize_t calls_made = 0
cdef Py_ssize_t call_in_progress = 0


cdef int execute_interruptibly(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status) except -1:
    global cancellation, calls_made, call_in_progress
    if call_in_progress:  # A callback has re-entered; cancelling the outer call is enough.
        with nogil:
            TFE_Execute(op, results, count, status)
        return 0
    if cancellation == NULL:
        cancellation = TFE_NewCancellationManager()
    TFE_OpSetCancellationManager(op, cancellation, status)
    calls_made += 1
    call_in_progress = calls_made
    with nogil:
        chain_interrupt_handler()
        TFE_Execute(op, results, count, status)
    call_in_progress = 0
    if TF_GetCode(status) != 0:
        if cancellation != NULL:  # A function that fails cancels its manager.
            TFE_DeleteCancellationManager(cancellation)
            cancellation = NULL
        try:
            PyErr_CheckSignals()
        except BaseException:
            TF_SetStatus(status, 0, "")
            raise
    return 0


def report_interrupts_to(int descriptor):
    global interrupt_descriptor
    interrupt_descriptor = descriptor


def waiting_call():
    """A number for the call that the main thread is in, or 0."""
    return call_in_progress


def cancel_waiting_call():
    global cancellation
    # A manager cancels once. The old one is never deleted, since kernels may still point at it.
    cdef void* used = cancellation
    cancellation = NULL
    if used != NULL:
        with nogil:
            TFE_CancellationManagerStartCancel(used)
