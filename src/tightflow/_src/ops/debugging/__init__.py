"""Checks on values, shapes and dtypes."""
