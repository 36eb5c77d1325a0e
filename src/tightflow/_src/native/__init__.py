"""The native library: finding it, its C API, its errors, and who owns each handle."""
