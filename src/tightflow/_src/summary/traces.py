"""Recording the graphs of tf.function calls, for TensorBoard's graph view."""

from typing import Any

from tightflow._src.core import scopes
from tightflow._src.native import protos
from tightflow._src.summary.recording import summary_scope, write
from tightflow._src.tracing import function


def _refuse_profiler(wanted: Any) -> None:
    if wanted:
        raise ValueError(
            "tightflow has no profiler; record graphs alone, with tf.summary.trace_on(graph=True)."
        )


def trace_on(graph: bool = True, profiler: bool = False, profiler_outdir: str | None = None) -> None:
    """Starts to collect the graph of each tf.function that is called, until `trace_export` or `trace_off`."""
    _refuse_profiler(profiler or profiler_outdir)
    if function.called_traces is None and graph:
        function.called_traces = {}


def trace_off() -> None:
    """Stops collecting graphs, and drops those collected."""
    function.called_traces = None


def trace_export(name: str, step: Any = None, profiler_outdir: str | None = None) -> None:
    """Writes the graphs collected since `trace_on` to the current writer, and stops collecting."""
    _refuse_profiler(profiler_outdir)
    if function.called_traces is None:
        raise ValueError("Call tf.summary.trace_on before trace_export.")
    if not scopes.executing_eagerly():
        raise ValueError("tf.summary.trace_export cannot be called inside a graph or a tf.function.")
    run, metadata = protos.RunMetadata(), protos.SummaryMetadata()
    for concrete in function.called_traces.values():
        run.function_graphs.add().pre_optimization_graph.CopyFrom(concrete.graph.as_graph_def())
    metadata.plugin_data.plugin_name, metadata.plugin_data.content = "graph_run_metadata_graph", b"1"
    with summary_scope(name) as (tag, _):
        write(tag, run.SerializeToString(), step, metadata)
    trace_off()
