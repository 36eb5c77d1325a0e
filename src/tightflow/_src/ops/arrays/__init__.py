"""Functions that rearrange, select or build tensors."""
