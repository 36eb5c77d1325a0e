"""Ragged and sparse tensors, and strings."""
