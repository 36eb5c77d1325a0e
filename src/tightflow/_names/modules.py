"""Modules and graph import."""
