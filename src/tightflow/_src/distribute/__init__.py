"""Strategies over the runtime's collectives."""
