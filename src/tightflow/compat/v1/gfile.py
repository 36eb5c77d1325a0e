"""Files."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.v1.gfile import (
        Copy as Copy,
        DeleteRecursively as DeleteRecursively,
        Exists as Exists,
        FastGFile as FastGFile,
        GFile as GFile,
        Glob as Glob,
        IsDirectory as IsDirectory,
        ListDirectory as ListDirectory,
        MakeDirs as MakeDirs,
        MkDir as MkDir,
        Open as Open,
        Remove as Remove,
        Rename as Rename,
        Stat as Stat,
        Walk as Walk,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
