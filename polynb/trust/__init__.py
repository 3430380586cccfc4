"""Digests, keys, signed records, and the formats of the manifest and the certificate."""
