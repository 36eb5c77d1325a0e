"""Input pipelines on the runtime's dataset ops."""
