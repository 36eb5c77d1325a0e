# Calls into compiled graphs: traced functions and Sessions.

cdef enum:
    MAX_KEY_DEPTH = 16


cdef bint describe(value, list key, list tensors, int depth) except -1:
    cdef type cls = type(value)
    if isinstance(value, Handle):
        if (<Handle>value).type_enum == RESOURCE:
            return False
        key.append((<Handle>value).type_enum)
        key.append((<Handle>value).dims())
        tensors.append(value)
        return True
    key.append(cls)
    if value is None or cls is bool or cls is int or cls is str or cls is bytes:
        key.append(value)
        return True
    if cls is float:
        key.append(value.hex())  # Tells -0.0 from 0.0, and lets NaN equal itself.
        return True
    if depth == MAX_KEY_DEPTH:
        return False
    if cls is tuple or cls is list:
        key.append(len(value))
        for item in value:
            if not describe(item, key, tensors, depth + 1):
                return False
        return True
    if cls is dict:
        for name in <dict>value:
            if type(name) is not str:
                return False
        key.append(tuple(value))
        for name in sorted(value):
            if not describe(value[name], key, tensors, depth + 1):
                return False
        return True
    return False


def call_key(tuple args, dict kwargs, list tensors):
    """A hashable key for arguments made of eager tensors, Python scalars, lists, tuples and dicts.

    The tensors are appended to `tensors`, in nest order. Any other argument gives None.
    """
    cdef list key = []
    if describe(args, key, tensors, 0) and (not kwargs or describe(kwargs, key, tensors, 0)):
        return tuple(key)
    return None


def run_function(bytes name, inputs, int output_count, dict attrs=None):
    """Runs a registered function, unseen by tapes. `attrs` maps bytes to serialized AttrValues."""
    return execute(thread_state(), name, None, inputs, attrs, output_count)


def run_session(uintptr_t session, uintptr_t options, uintptr_t feeds, list values, uintptr_t fetches,
                int fetch_count, uintptr_t targets, int target_count, uintptr_t metadata):
    """TF_SessionRun on eager tensors or arrays of the right dtype, giving NumPy values."""
    if not bound:
        bind()
    cdef int i, feed_count = len(values)
    cdef TF_Tensor** tensors = <TF_Tensor**>PyMem_Calloc(feed_count + fetch_count + 1, sizeof(void*))
    if tensors == NULL:
        raise MemoryError("Cannot hold the feeds and fetches.")
    cdef ThreadState state = thread_state()
    cdef TF_Status* status = state.take_status()
    try:
        for i in range(feed_count):
            value = values[i]
            tensors[i] = (<Handle>value).resolve() if isinstance(value, Handle) else array_tensor(value, 0)
        with nogil:
            TF_SessionRun(<void*>session, <void*>options, <void*>feeds, tensors, feed_count, <void*>fetches,
                          tensors + feed_count, fetch_count, <void*>targets, target_count, <void*>metadata,
                          status)
        check(status)
        return [unwrap_scalar(copy_to_array(tensors[feed_count + i])) for i in range(fetch_count)]
    finally:
        for i in range(feed_count + fetch_count):
            if tensors[i] != NULL:
                TF_DeleteTensor(tensors[i])
        PyMem_Free(tensors)
        state.return_status(status)
