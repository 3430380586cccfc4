"""A check on a Dask cluster.

The client compiles, and one worker, the lead, runs the ordinary check. It spreads each large safety search over all the
workers, and hands the others their shares of the comparison with the reference.
"""
