"""The array and math basics on which every other layer is built."""
