"""Searches a system of bounded integers in native code. It knows nothing of poly."""
