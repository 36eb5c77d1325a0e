"""Images, with TensorFlow 1's resizing."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.v1.legacy_ops import (
        ResizeMethod as ResizeMethod,
        resize as resize,
        resize_bilinear as resize_bilinear,
        resize_images as resize_images,
        resize_nearest_neighbor as resize_nearest_neighbor,
    )

    # isort: split
    from tightflow.image import *  # noqa: F403
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
