"""Tapes, backpropagation and derivatives built on them."""
