"""Control flow and derivatives."""
