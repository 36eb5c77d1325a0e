"""Linear algebra and other numeric ops."""
