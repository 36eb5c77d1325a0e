"""Tools that look at memory, graphs and programs."""
