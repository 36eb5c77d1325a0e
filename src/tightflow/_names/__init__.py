"""The top-level public names, one file for each area. They are read by `_src.lazy`, never run."""
