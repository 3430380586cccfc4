"""What can go wrong with a cluster."""


class ClusterError(Exception):
    """The cluster cannot be used. The message says why."""


class Lost(ClusterError):
    """A worker or the scheduler went away, and with it a part of the work."""
