"""The TensorFlow 1 API."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.scopes import (
        get_default_graph as get_default_graph,
        reset_default_graph as reset_default_graph,
    )
    from tightflow._src.native.protos import (
        ConfigProto as ConfigProto,
        GraphDef as GraphDef,
        MetaGraphDef as MetaGraphDef,
        RunMetadata as RunMetadata,
        RunOptions as RunOptions,
        Summary as Summary,
    )
    from tightflow._src.v1.placeholders import (
        placeholder as placeholder,
        placeholder_with_default as placeholder_with_default,
    )
    from tightflow._src.v1.session import (
        InteractiveSession as InteractiveSession,
        Session as Session,
        get_default_session as get_default_session,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
