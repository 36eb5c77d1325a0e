"""Numeric functions beyond the primitives."""
