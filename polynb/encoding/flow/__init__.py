"""The flow search: the products of the other searches, with a taint on each body."""
