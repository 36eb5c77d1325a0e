"""Hands the parts of a hot function that XLA runs faster than their kernels to XLA, and leaves the rest alone."""
