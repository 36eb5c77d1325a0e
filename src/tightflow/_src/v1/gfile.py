"""`tf.io.gfile` under TensorFlow 1's names."""

from tightflow._src.ops.io import gfile

GFile = FastGFile = Open = gfile.GFile
Copy = gfile.copy
DeleteRecursively = gfile.rmtree
Exists = gfile.exists
Glob = gfile.glob
IsDirectory = gfile.isdir
ListDirectory = gfile.listdir
MakeDirs = gfile.makedirs
MkDir = gfile.mkdir
Remove = gfile.remove
Rename = gfile.rename
Stat = gfile.stat
Walk = gfile.walk
