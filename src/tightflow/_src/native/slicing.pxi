# `tensor[key]` for the common eager case. Every other key is for `primitives/slicing.py`.

cdef inline bint is_small_index(value):
    return type(value) is int and -2**30 < value < 2**30


def slice_plainly(Op strided_slice, tensor, key):
    """The slice of an eager tensor by Python integers and slices of them; None in any other case."""
    cdef list begin = [], end = [], strides = []
    cdef int bit = 1, open_begins = 0, open_ends = 0, dropped = 0
    cdef tuple items = key if type(key) is tuple else (key,)
    if not isinstance(tensor, Handle) or not 0 < len(items) < 31 or thread_state().building() is not None:
        return None
    for item in items:
        if type(item) is slice:
            start, stop, step = (<slice>item).start, (<slice>item).stop, (<slice>item).step
            if start is None:
                start, open_begins = 0, open_begins | bit
            if stop is None:
                stop, open_ends = 0, open_ends | bit
            if step is None:
                step = 1
        elif type(item) is int:
            start, stop, step, dropped = item, item + 1, 1, dropped | bit
        else:
            return None
        if not (is_small_index(start) and is_small_index(stop) and is_small_index(step)):
            return None
        begin.append(start)
        end.append(stop)
        strides.append(step)
        bit <<= 1
    inputs = (tensor, convert_input(begin, INT32), convert_input(end, INT32), convert_input(strides, INT32))
    masks = {"begin_mask": open_begins or None, "end_mask": open_ends or None, "shrink_axis_mask": dropped or None}
    return strided_slice.apply(inputs, masks, None)
