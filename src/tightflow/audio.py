"""Reading and writing WAV data."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.audio import decode_wav as decode_wav, encode_wav as encode_wav
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
