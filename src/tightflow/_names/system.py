"""The process: versions, logging and loading libraries."""
