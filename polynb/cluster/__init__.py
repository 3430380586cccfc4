"""Spreads a search over the workers of a Dask cluster. Dask and NumPy load only when one is used."""

from polynb.cluster.connection import Cluster, check_address, connect
from polynb.cluster.errors import ClusterError, Lost

__all__ = ["Cluster", "ClusterError", "Lost", "check_address", "connect"]
