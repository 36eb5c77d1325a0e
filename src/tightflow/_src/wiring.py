"""Every hook, and the module that provides it."""

from tightflow._src import hooks

hooks.provide(
    # For the compiled module.
    attrs="core.attrs",
    conversion="core.conversion",
    dtypes="core.dtypes",
    errors="native.errors",
    runtime="native.runtime",
    shape="core.shape",
    tensor="core.tensor",
    # For tensors, graphs and functions.
    call_gradients="autodiff.calls",
    function_import="core.function_import",
    jacobians="autodiff.jacobians",
    operators="primitives.operators",
    session="v1.session",
    slicing="primitives.slicing",
    # For control flow, whose gradients and Python conversion live above it.
    autograph="tracing.autograph",
    backprop="autodiff.backprop",
    ragged="ops.ragged.overrides",
    # For Dataset.save and load, which store an element spec.
    structures="saving.structures",
)
