"""Dtypes, shapes, tensors, graphs, functions and the one point where ops are dispatched."""
