"""Datasets whose batches are split among replicas."""


class DistributedDataset:
    """A dataset that gives one batch for each replica."""
