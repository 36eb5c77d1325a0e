"""The op library, one module or package for each family."""
