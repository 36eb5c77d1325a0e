"""A Python function for each op that the library registers."""
