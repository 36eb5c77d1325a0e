"""Ragged tensors: nested lists whose rows differ in length."""
