"""Control flow and other ops that take functions: the forward side."""
