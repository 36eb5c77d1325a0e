"""The `tightflow` command."""
