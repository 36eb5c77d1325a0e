"""TensorFlow Lite's interpreter, which the main library does not hold. LiteRT supplies it."""

from typing import Any

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError as error:
    if not (error.name or "").startswith("ai_edge_litert"):
        raise

    class Interpreter:  # type: ignore[no-redef]
        """Runs a `.tflite` model, once the extra `tightflow[lite]` is installed."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            raise ImportError("tf.lite.Interpreter needs LiteRT. Install it: pip install 'tightflow[lite]'")
