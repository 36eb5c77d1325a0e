# The gate before our Python kernel. A thread that asked for the GIL during exit would be killed inside C++.

cdef extern from *:
    """
    #include <stdatomic.h>
    typedef void (*KernelCall)(void*, void*);
    static KernelCall python_kernel, fail_kernel;
    static void* kernel_refusal;
    static atomic_int kernels_inside, kernels_refused;
    static void gated_kernel(void* kernel, void* context) {
        kernels_inside++;
        if (kernels_refused) fail_kernel(context, kernel_refusal); else python_kernel(kernel, context);
        kernels_inside--;
    }
    """
    ctypedef void (*KernelCall)(void*, void*) noexcept
    KernelCall python_kernel, fail_kernel
    void* kernel_refusal
    int kernels_inside, kernels_refused
    void gated_kernel(void*, void*)


def gate_kernel(uintptr_t compute, uintptr_t fail, uintptr_t refusal):
    """The address of a kernel that calls `compute`; after `refuse_kernels`, `fail(context, refusal)`."""
    global python_kernel, fail_kernel, kernel_refusal
    python_kernel, fail_kernel, kernel_refusal = <KernelCall>compute, <KernelCall>fail, <void*>refusal
    return <uintptr_t>gated_kernel


def refuse_kernels():
    """Closes the gate, and gives the number of calls still inside."""
    global kernels_refused
    kernels_refused = 1
    return kernels_inside
